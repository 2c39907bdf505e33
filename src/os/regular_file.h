/* Opens and reads other people's files, which may be anything and may change. They are read with
 * pread() and never mapped, so one that shrinks cannot crash Cairn. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* A descriptor for reading, or -1 with errno set: EINVAL for what is no regular file, which is
 * never opened. With a `root_fd` other than -1, the path and its links stay inside that folder. */
int regular_file_open(int root_fd, const char *path);

/* The same inside a folder that is given by its path, as far as the kernel can see to that. */
int regular_file_open_under(const char *folder, const char *path);

/* The size to read a file up to. A sparse file costs its owner nothing and its reader time and
 * memory, so it counts as ending where its holes add up to more than any linker leaves. */
uint64_t regular_file_size(int fd, const struct stat *status);

/* Gives the number of bytes read, which is less than `size` at the end or on an error. */
size_t regular_file_read(int fd, uint64_t offset, void *to, size_t size);
