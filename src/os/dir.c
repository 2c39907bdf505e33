#include "os/dir.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/text.h"

bool dir_listing_init(struct dir_listing *listing, int parent_fd, const char *path)
{
    AUTO_FD fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    listing->stream = fd >= 0 ? fdopendir(fd) : NULL;
    if (listing->stream)
        fd_take(&fd);
    return listing->stream != NULL;
}

void dir_listing_fini(struct dir_listing *listing)
{
    if (listing->stream)
        closedir(TAKE(listing->stream));
}

const struct dirent *dir_listing_next(struct dir_listing *listing)
{
    for (const struct dirent *entry; (entry = readdir(listing->stream));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            return entry;
    return NULL;
}

bool dir_has_file(int folder_fd, const char *name, struct stat *status)
{
    return fstatat(folder_fd, name, status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status->st_mode);
}

int dir_open_file(int folder_fd, const char *name)
{
    return openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}
