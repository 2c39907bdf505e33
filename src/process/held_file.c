#include "process/held_file.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/numbers.h"

static int64_t modified_ns(const struct stat *status)
{
    return add_saturating(multiply_saturating(status->st_mtim.tv_sec, NS_PER_SECOND),
                          status->st_mtim.tv_nsec);
}

struct held_file held_file_of(int fd)
{
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        return (struct held_file){fd, status.st_size, modified_ns(&status)};
    fd_close(&fd);
    return NO_HELD_FILE;
}

struct held_file held_file_take(struct held_file *file)
{
    struct held_file taken = *file;
    *file = NO_HELD_FILE;
    return taken;
}

void held_file_fini(struct held_file *file)
{
    if (!file->is_lent)
        fd_close(&file->fd);
    *file = NO_HELD_FILE;
}

bool held_file_was_overwritten(const struct held_file *file)
{
    struct stat status;
    return file->fd >= 0 && fstat(file->fd, &status) == 0 &&
           (status.st_size != file->size || modified_ns(&status) != file->modified_ns);
}
