/* The entries of a folder, in no order, less "." and "..". */
#pragma once

#include <dirent.h>
#include <stdbool.h>

struct folder_listing {
    DIR *stream;
};

/* `parent_fd` may be AT_FDCWD, and `path` ".". Sets errno. Finish the listing either way. */
bool folder_listing_init(struct folder_listing *listing, int parent_fd, const char *path);
void folder_listing_fini(struct folder_listing *listing);

/* Valid until the next call; NULL at the end. */
const struct dirent *folder_listing_next(struct folder_listing *listing);

/* The listing's own descriptor of the folder. */
static inline int folder_listing_fd(const struct folder_listing *listing)
{
    return dirfd(listing->stream);
}
