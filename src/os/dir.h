/* The entries of a folder, in no order, less "." and "..". */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>

struct dir_listing {
    DIR *stream;
};

/* `parent_fd` may be AT_FDCWD, and `path` ".". Sets errno. Finish the listing either way. */
bool dir_listing_init(struct dir_listing *listing, int parent_fd, const char *path);
void dir_listing_fini(struct dir_listing *listing);

/* Valid until the next call; NULL at the end. */
const struct dirent *dir_listing_next(struct dir_listing *listing);

/* The listing's own descriptor of the folder. */
static inline int dir_listing_fd(const struct dir_listing *listing)
{
    return dirfd(listing->stream);
}

/* Whoever can write to a folder may put anything under a name, so these two follow no link, and
 * never wait for a FIFO. The first is true of a regular file, and the second opens for reading. */
bool dir_has_file(int folder_fd, const char *name, struct stat *status);
int dir_open_file(int folder_fd, const char *name);
