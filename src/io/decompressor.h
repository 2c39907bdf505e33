/* Undoes gzip, zstd or xz, a piece at a time. Streams that were concatenated are one. */
#pragma once

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/error.h"

struct codec;
struct decompressor;

enum { CODEC_MAGIC_BYTES = 4 };

/* By the first CODEC_MAGIC_BYTES of a stream; NULL if it is not compressed. */
const struct codec *codec_of(struct cursor head);

struct decompressor *decompressor_new(const struct codec *codec, struct error *err);
void decompressor_free(struct decompressor *decompressor);

/* One call's bytes. It advances `from`, and sets `made`. */
struct decompression {
    struct cursor from;
    bool is_last; /* nothing follows `from` */
    uint8_t *to;
    size_t room, made;
};

/* Takes or makes at least a byte, unless it needs more input. `name` is for messages. */
bool decompressor_run(struct decompressor *decompressor, struct decompression *step,
                      const char *name, struct error *err);

/* After the last step: whether the input ended where a stream does. */
bool decompressor_is_whole(const struct decompressor *decompressor);
