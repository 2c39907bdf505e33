/* A set of regular files, identified by device and inode and not by path. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

/* The time of birth tells a deleted file from a later one that got its inode. */
struct file_id {
    uint64_t device, inode, birth_ns;
};

/* All zeros is empty. */
struct file_set {
    VECTOR(struct file_id) ids;
    bool failed; /* memory ran out, so some are missing */
};

void file_set_fini(struct file_set *set);

/* Adds the file that `path` leads to, if it leads to one. "-" is standard input. Either argument
 * may be NULL. */
void file_set_add(struct file_set *set, const char *path);
void file_set_add_all(struct file_set *set, const struct file_set *others);

/* Follows links. The empty name stands for `folder_fd` itself, which may then be any file. */
bool file_set_has(const struct file_set *set, int folder_fd, const char *name);
