/* The entries of a folder, in no order, less "." and "..". */
#pragma once

#include <dirent.h>
#include <stdbool.h>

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
