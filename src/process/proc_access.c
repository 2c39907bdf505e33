#include "process/proc_access.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/procfs.h"
#include "os/regular_file.h"

int proc_root(int32_t pid)
{
    return open(proc_path(pid, "root").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Before Linux 5.8 mounts have no IDs here, and the device must do. */
static bool is_same_mount(const struct statx *a, const struct statx *b)
{
    if (a->stx_mask & b->stx_mask & STATX_MNT_ID)
        return a->stx_mnt_id == b->stx_mnt_id;
    return a->stx_dev_major == b->stx_dev_major && a->stx_dev_minor == b->stx_dev_minor;
}

bool proc_root_is_own(int root_fd)
{
    struct statx its, own;
    return statx(root_fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &its) == 0 &&
           statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &own) == 0 &&
           is_same_mount(&its, &own) && its.stx_ino == own.stx_ino;
}

int proc_foreign_root(int32_t pid)
{
    AUTO_FD root_fd = proc_root(pid);
    return root_fd >= 0 && !proc_root_is_own(root_fd) ? fd_take(&root_fd) : -1;
}

/* These file systems reuse the numbers of inodes, and count the reuses. */
static bool has_generation(int fd, uint64_t generation)
{
    struct statfs system;
    long found = 0;
    if (!generation || fstatfs(fd, &system) != 0 ||
        (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC))
        return true;
    return ioctl(fd, FS_IOC_GETVERSION, &found) != 0 || (uint32_t)found == (uint32_t)generation;
}

/* The device is left aside: on overlayfs and btrfs, stat() and the kernel's records disagree. */
static bool has_identity(int fd, const struct file_identity *identity)
{
    struct stat status;
    return !identity->inode || (fstat(fd, &status) == 0 && status.st_ino == identity->inode &&
                                has_generation(fd, identity->generation));
}

static int open_checked(int root_fd, const char *path, const struct file_identity *identity)
{
    AUTO_FD fd = regular_file_open(root_fd, path);
    return fd >= 0 && has_identity(fd, identity) ? fd_take(&fd) : -1;
}

int open_mapped_path(int root_fd, const struct mmap_event *mapping)
{
    return open_checked(root_fd, mapping->path, &mapping->identity);
}

static int open_by_mapping(int32_t pid, const struct mmap_event *mapping)
{
    char name[64];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
             mapping->start + mapping->size);
    return open_checked(-1, proc_path(pid, name).text, &mapping->identity);
}

static int open_by_root(int32_t pid, const struct mmap_event *mapping)
{
    AUTO_FD root_fd = proc_root(pid);
    if (root_fd < 0)
        return -1;
    return open_mapped_path(proc_root_is_own(root_fd) ? -1 : root_fd, mapping);
}

/* Without privilege this is the only way to a program that has been deleted. */
static int open_by_program(int32_t pid, const struct mmap_event *mapping)
{
    char target[PATH_MAX] = "";
    struct proc_path link = proc_path(pid, "exe");
    if (readlink(link.text, target, sizeof target - 1) < 0 ||
        !text_starts_with(target, mapping->path))
        return -1;
    return open_checked(-1, link.text, &mapping->identity);
}

int proc_open(int32_t pid, const struct mmap_event *mapping, enum file_route route)
{
    if (route == ROUTE_MAPPING)
        return open_by_mapping(pid, mapping);
    return route == ROUTE_ROOT ? open_by_root(pid, mapping) : open_by_program(pid, mapping);
}

int proc_open_by_any_route(int32_t pid, const struct mmap_event *mapping)
{
    int fd = -1;
    for (enum file_route route = 0; route < ROUTE_COUNT && fd < 0; route++)
        fd = proc_open(pid, mapping, route);
    return fd;
}

bool proc_read_memory(int32_t pid, uint64_t runtime_addr, void *to, size_t size)
{
    const struct iovec here = {to, size}, there = {(void *)(uintptr_t)runtime_addr, size};
    return process_vm_readv(pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool proc_read_owner(int32_t pid, struct proc_owner *owner)
{
    SCOPED(buffer) text = {0};
    int64_t uid, own_pid = pid; /* the last UID is the one that owns new files */
    if (!process_file_read(&text, pid, "status") ||
        !status_text_number(buffer_text(&text), "Uid:", &uid))
        return false;
    status_text_number(buffer_text(&text), "NSpid:", &own_pid);
    *owner = (struct proc_owner){(uid_t)uid, (int32_t)own_pid};
    return true;
}

int64_t proc_wall_start_ns(int32_t pid)
{
    SCOPED(buffer) text = {0};
    int64_t ticks;
    if (!process_file_read(&text, pid, "stat") ||
        !stat_text_number(buffer_text(&text), STAT_START_TICKS, &ticks))
        return 0;
    int64_t since_boot_ns = multiply_saturating(ticks, NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return add_saturating(clock_wall_ns() - clock_read_ns(CLOCK_BOOTTIME), since_boot_ns);
}
