/* The framing of a .cairn file: its header, and checksummed zstd chunks. */
#pragma once

#include <zstd.h>

#include "io/input.h"
#include "io/output.h"

#define FILE_MAGIC "\211CAIRN\r\n"
enum { FILE_MAGIC_BYTES = 8, FILE_HEADER_BYTES = 12, FILE_VERSION = 1 };

enum chunk_kind {
    CHUNK_END = 1,
    CHUNK_PROFILE,
    CHUNK_STRINGS,
    CHUNK_PROPERTIES,
    CHUNK_EVENTS,
    CHUNK_MODULES,
    CHUNK_FUNCTIONS,
    CHUNK_FRAMES,
    CHUNK_LOCATIONS,
    CHUNK_NAMES,
    CHUNK_STACKS,
    CHUNK_PROCESSES,
    CHUNK_THREADS,
    CHUNK_LOSSES,
    CHUNK_SAMPLES,
    CHUNK_INTERVAL,
    CHUNK_LABELS,
    CHUNK_KIND_COUNT
};

/* All zeros but `out` is a new one. Failures stick in the output. */
struct chunk_writer {
    struct output *out;
    uint64_t size;
    ZSTD_CCtx *zstd;
    struct buffer packed;
};

void chunk_writer_fini(struct chunk_writer *writer);
void chunk_write_file_header(struct chunk_writer *writer);
void chunk_write(struct chunk_writer *writer, uint32_t kind, const struct buffer *content);

/* All zeros but `input` is a new one. */
struct chunk_reader {
    struct input *input;
    ZSTD_DCtx *zstd;
    struct buffer content;
};

enum chunk_status { CHUNK_READ, CHUNK_TRUNCATED, CHUNK_DAMAGED, CHUNK_NO_MEMORY };

void chunk_reader_fini(struct chunk_reader *reader);

/* `content` is valid until the next call, and empty for a kind that this version does not know. */
enum chunk_status chunk_read(struct chunk_reader *reader, uint32_t *kind, struct cursor *content);
