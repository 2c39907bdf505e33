/*
 * A stream of outside bytes from a file, a pipe or memory, with look-ahead. Gzip, zstd and xz are
 * undone, and what starts with the byte-order mark of UTF-16 or UTF-32 becomes UTF-8. A failure
 * sticks and looks like the end of the stream: call input_check() there.
 */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"

struct input;

/* "-" is standard input. */
struct input *input_open(const char *path, struct error *err);
/* Takes over `fd`, even on failure. With -1, errno says why the file could not be opened. */
struct input *input_from_fd(int fd, const char *name, struct error *err);
/* The bytes are borrowed. */
struct input *input_from_memory(const char *name, const void *bytes, size_t size,
                                struct error *err);
void input_free(struct input *input);
DEFINE_AUTO(input);

/* For messages: the path, or "standard input". */
const char *input_name(const struct input *input);

/* A cursor over at least `size` unread bytes, or over all that are left if the stream has fewer.
 * It may cover more, waits for no more, and is valid until the next peek. Memory follows the bytes
 * that really arrive, not `size`. */
struct cursor input_peek(struct input *input, size_t size);

/* The same, but never more than `size`. */
struct cursor input_peek_exactly(struct input *input, size_t size);

/* Passes `size` bytes, peeked or not. False if the stream ends first. */
bool input_skip(struct input *input, uint64_t size);

/* Passes the next bytes and gives them, valid until the next peek; none at the end. Compressed
 * input may expand to `expansion_limit` bytes. */
bool input_take_block(struct input *input, struct cursor *block, uint64_t expansion_limit,
                      struct error *err);

/* Appends all the blocks that are left. */
bool input_read_all(struct input *input, struct buffer *to, uint64_t expansion_limit,
                    struct error *err);

/* The refusal of input that has expanded past `limit` bytes. */
bool fail_expansion(const struct input *input, uint64_t limit, struct error *err);

/* The bytes passed so far, after decompression. */
uint64_t input_offset(const struct input *input);

/* How far through the file the reading is, for progress; `total` is 0 for a pipe. */
void input_progress(const struct input *input, uint64_t *done, uint64_t *total);

/* A descriptor for pread() if the stream is the whole of a plain regular file; otherwise -1. */
int input_seekable_fd(const struct input *input);

bool input_is_compressed(const struct input *input);

/* True once compressed data or a wide character has ended early. What came before was delivered. */
bool input_is_truncated(const struct input *input);

/* False if the stream ended because of a read error, damaged compressed data or lack of memory. */
bool input_check(const struct input *input, struct error *err);
