/*
 * A buffered stream of results. A failure sticks and makes later writes do nothing, so check once,
 * at output_flush() or output_commit().
 */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"

struct atomic_file_options; /* os/atomic_file.h */
struct output;

/* NULL or "-" is standard output. A regular file appears at `path` only on output_commit(), whole:
 * until then an existing one is unharmed, and an output that is freed leaves nothing behind. */
struct output *output_create(const char *path, struct error *err);
struct output *output_create_with(const char *path, const struct atomic_file_options *options,
                                  struct error *err);
/* Writes straight to a descriptor, which is borrowed. `name` is for messages. */
struct output *output_to_fd(int fd, const char *name, struct error *err);
/* Appends to a buffer, which is borrowed. */
struct output *output_to_memory(struct buffer *to, struct error *err);
void output_free(struct output *output);
DEFINE_AUTO(output);

bool output_is_terminal(const struct output *output);
/* NULL unless it was created at a path. */
const struct atomic_file *output_file(const struct output *output);

/* All that is written from here on is gzipped, up to output_commit(). */
void output_start_gzip(struct output *output);

void output_write(struct output *output, const void *bytes, size_t size);
/* Writes a buffer's bytes, or takes over its failure. */
void output_buffer(struct output *output, const struct buffer *buffer);
void output_char(struct output *output, char character);
void output_text(struct output *output, const char *text);
/* For other people's text: see text_put_safe(). */
void output_safe_text(struct output *output, const char *text);
/* With padding. */
void output_base64(struct output *output, const uint8_t *bytes, size_t size);
void output_int(struct output *output, int64_t value);
/* value / scale in full, without an exponent or trailing zeros. `scale` is a power of ten. */
void output_decimal(struct output *output, int64_t value, uint64_t scale);
void output_printf(struct output *output, const char *format, ...) PRINTF_LIKE(2);

/* Lets a long loop stop early. */
bool output_failed(const struct output *output);

/* Hands what is buffered to the system. */
bool output_flush(struct output *output, struct error *err);

/* Puts a file in its place. Only a stream that is not gzipped may go on. */
bool output_commit(struct output *output, struct error *err);

/* Gzips bytes that are all in memory, in a third of a stream's time. False when memory runs out. */
bool gzip_append(struct buffer *to, const struct buffer *plain);
