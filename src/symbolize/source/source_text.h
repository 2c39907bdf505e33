/* The text of a source file, if something vouches for it. See docs/sharing.md. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "elf/search/code_search.h"

#define SOURCE_MISSING_ADVICE \
    "missing, or nothing vouches for it; name its folder with --source-dir"

enum { CHECKSUM_BYTES = 20, CHECKSUM_TEXT_SIZE = 2 * CHECKSUM_BYTES + 1 };

enum source_state {
    SOURCE_MISSING, /* or not vouched for, or not a regular text file of at most 16 MiB */
    SOURCE_FOUND,
    SOURCE_NEWER, /* than the code, so its lines may have moved */
};

/* All zeros is a missing file. */
struct source_file {
    enum source_state state;
    char checksum[CHECKSUM_TEXT_SIZE]; /* the SHA-1 of its bytes, in hexadecimal */
    struct buffer text;
    VECTOR(uint32_t) lines; /* where each starts in `text` */
};

/* What may vouch for a file that is in no --source-dir. */
struct source_vouchers {
    const char *checksum; /* as stored when recording, or NULL */
    /* Whether debug information names `path`, and its owner could read the file at `real_path`. */
    bool (*by_debug_information)(void *context, const char *path, const char *real_path);
    void *context;
};

/*
 * Takes the first file that is vouched for: under --sysroot, at `path` itself, or at ever shorter
 * endings of it under each --source-dir and --debug-dir. `built_ns` is when the code was built, or
 * failing that recorded, since the Unix epoch; 0 if not known. False only after ENOMEM or EMFILE.
 */
bool source_file_init(struct source_file *file, const char *path, int64_t built_ns,
                      const struct code_search *places, const struct source_vouchers *vouchers,
                      struct error *err);
void source_file_fini(struct source_file *file);

/* Counted from 1, without its line ending; NULL if there is no such line. Anybody's text. */
const char *source_file_line(const struct source_file *file, uint32_t line);
