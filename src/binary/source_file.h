/* The text of a source file that debug information names. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "binary/search.h"

enum source_state {
    SOURCE_MISSING, /* or not a regular text file of at most 16 MiB */
    SOURCE_FOUND,
    SOURCE_NEWER, /* than the code, so its lines may have moved */
};

/* All zeros is a missing file. */
struct source_file {
    enum source_state state;
    struct buffer text;
    VECTOR(uint32_t) lines; /* where each starts in `text` */
};

/*
 * Looks under --sysroot, at `path` itself, and for ever shorter endings of it under each
 * --debug-dir. Outside those, root is given a file that not everybody may read only if it is named
 * like source code. `search` may be NULL. `built_ns` is when the code was built, or failing that
 * recorded, since the Unix epoch; 0 if not known. False only when memory runs out.
 */
bool source_file_init(struct source_file *file, const char *path, int64_t built_ns,
                      const struct code_search *search, struct error *err);
void source_file_fini(struct source_file *file);

/* Counted from 1, without its line ending; NULL if there is no such line. Anybody's text. */
const char *source_file_line(const struct source_file *file, uint32_t line);
