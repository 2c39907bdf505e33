#include "os/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/error.h"

enum { READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY, MOST_HOLE_BYTES = 1 << 29, MOST_TRIES = 64 };

static int open_in(int root_fd, const char *path, int flags)
{
    if (root_fd < 0)
        return open(path, flags | O_CLOEXEC);
    struct open_how how = {
        .flags = (uint64_t)flags | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    /* openat2() fails with EAGAIN at a ".." if anything on the machine was renamed meanwhile. */
    for (unsigned tries = 1;; tries++) {
        int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || tries == MOST_TRIES)
            return fd;
    }
}

/* The kernel's own files pass for regular ones, but reading them can block or have effects. */
static bool is_regular(int fd)
{
    struct stat status;
    struct statfs system;
    if (fstat(fd, &status) != 0 || fstatfs(fd, &system) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status.st_mode) && system.f_type != PROC_SUPER_MAGIC &&
           system.f_type != SYSFS_MAGIC && system.f_type != TRACEFS_MAGIC &&
           system.f_type != DEBUGFS_MAGIC;
}

int regular_file_open(int root_fd, const char *path)
{
    /* Opening a device can act on it. So check the type through O_PATH, and reopen that
     * descriptor. */
    AUTO_FD handle = open_in(root_fd, path, O_PATH);
    if (handle < 0 || !is_regular(handle))
        return -1;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    AUTO_FD fd = open_in(-1, link, READ_FLAGS);
    if (fd < 0 && errno == ENOENT) /* /proc is not mounted */
        fd = open_in(root_fd, path, READ_FLAGS);
    return fd >= 0 && is_regular(fd) ? fd_take(&fd) : -1;
}

int regular_file_open_under(const char *folder, const char *path)
{
    AUTO_FD root_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int fd = root_fd < 0 ? -1 : regular_file_open(root_fd, path);
    if (fd >= 0 || errno != ENOSYS) /* as it is before Linux 5.6 */
        return fd;
    SCOPED(buffer) joined = {0};
    buffer_printf(&joined, "%s/%s", folder, path);
    return regular_file_open(-1, buffer_text(&joined));
}

uint64_t regular_file_size(int fd, const struct stat *status)
{
    off_t size = status->st_size;
    for (off_t at = 0, holes = 0; size > MOST_HOLE_BYTES && at < size;) {
        off_t start = lseek(fd, at, SEEK_HOLE);
        if (start < 0)
            break;
        off_t data = lseek(fd, start, SEEK_DATA);
        at = data > start ? data : size;
        holes += at - start;
        size = holes > MOST_HOLE_BYTES ? start : size;
    }
    return (uint64_t)size;
}

size_t regular_file_read(int fd, uint64_t offset, void *to, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}
