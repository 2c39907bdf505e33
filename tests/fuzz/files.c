#undef _FORTIFY_SOURCE /* which has its own open() */
#include "fuzz/files.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "support/c/unit.h"

#define REPLACES_LIBC __attribute__((visibility("default")))

static atomic_bool is_confined;

static uint64_t memory_start;
static struct cursor memory;

void fuzz_put_memory(uint64_t start, struct cursor in)
{
    memory_start = start;
    memory = in;
}

void fuzz_confine(bool confined)
{
    is_confined = confined;
}

static const char *confine(const char *path, char flat[PATH_MAX])
{
    if (!is_confined || (*path != '/' && !strstr(path, "..")) ||
        fnmatch("/proc/self/fd/*", path, FNM_PATHNAME) == 0)
        return path;
    snprintf(flat, PATH_MAX, "%s%s", *path == '/' ? "" : "/", path);
    for (char *slash = flat; (slash = strchr(slash, '/'));)
        *slash = '%';
    return flat;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
REPLACES_LIBC int openat(int folder_fd, const char *path, int flags, ...)
{
    char flat[PATH_MAX];
    return (int)syscall(SYS_openat, folder_fd, confine(path, flat), flags, 0666);
}

REPLACES_LIBC int open(const char *path, int flags, ...)
{
    return openat(AT_FDCWD, path, flags);
}

REPLACES_LIBC FILE *fopen(const char *path, const char *mode)
{
    char flat[PATH_MAX];
    __typeof__(fopen) *original = dlsym(RTLD_NEXT, "fopen");
    return original(confine(path, flat), mode);
}

REPLACES_LIBC int stat(const char *path, struct stat *status)
{
    char flat[PATH_MAX];
    return fstatat(AT_FDCWD, confine(path, flat), status, 0);
}

REPLACES_LIBC DIR *opendir(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

REPLACES_LIBC int kill(pid_t pid, int number)
{
    errno = ESRCH;
    return is_confined ? -1 : (int)syscall(SYS_kill, pid, number);
}

REPLACES_LIBC ssize_t process_vm_readv(pid_t pid, const struct iovec *here,
                                       unsigned long here_count, const struct iovec *there,
                                       unsigned long there_count, unsigned long flags)
{
    if (pid != FUZZ_PID)
        return syscall(SYS_process_vm_readv, pid, here, here_count, there, there_count, flags);
    require(here_count == 1 && there_count == 1);
    struct cursor in = memory;
    cursor_skip(&in, (uintptr_t)there->iov_base - memory_start);
    size_t size = MIN(there->iov_len, cursor_left(&in));
    cursor_copy(&in, here->iov_base, size);
    errno = EFAULT;
    return size ? (ssize_t)size : -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void fill(int fd, struct cursor in)
{
    size_t size = cursor_left(&in);
    require(fd >= 0 && pwrite(fd, in.next, size, 0) == (ssize_t)size &&
            ftruncate(fd, (off_t)size) == 0);
}

void fuzz_put_file(const char *path, struct cursor in)
{
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC);
    fill(fd, in);
}

int fuzz_file(struct cursor in)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    fill(fd, in);
    return fd;
}
