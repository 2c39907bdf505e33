/* An open file, and whether it still holds what it did. A copy over a file keeps its inode. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct held_file {
    int fd;                    /* -1 for none */
    int64_t size, modified_ns; /* when it was first held */
    bool is_lent;              /* to a binary, which closes it */
};

#define NO_HELD_FILE ((struct held_file){.fd = -1})

/* Takes over `fd`, which may be -1. */
struct held_file held_file_of(int fd);
struct held_file held_file_take(struct held_file *file);
void held_file_fini(struct held_file *file);

bool held_file_was_overwritten(const struct held_file *file);
