/* One search for a file: tries the paths that it is given, and takes only the right build. */
#pragma once

#include "elf/search/debug_file_search.h"

/* What is looked for, and what has been found. Once it is found, every further try does nothing. */
struct candidates {
    struct locator *locator;
    const char *name;     /* of the binary, for messages */
    const char *build_id; /* or "" */
    bool has_checksum;    /* from a debug link; it serves where there is no build ID */
    uint32_t checksum;
    bool (*suits)(const struct elf_file *file);
    struct elf_file *found;

    /* In place of `suits` and `found`, where the caller has its own proof. */
    bool (*takes)(void *context, struct elf_file *file);
    void *context;
    bool taken;
};

enum candidates_place {
    HERE,       /* on this machine */
    PROFILED,   /* on the profiled one: under the process's root, under --sysroot, or else here */
    SPECULATIVE /* here, where another file is no surprise */
};

/* Whether a candidate can be verified: by a build ID, a checksum or `takes`. */
bool candidates_has_proof(const struct candidates *candidates);

void candidates_try(struct candidates *candidates, enum candidates_place place, const char *format,
                    ...) PRINTF_LIKE(3);
