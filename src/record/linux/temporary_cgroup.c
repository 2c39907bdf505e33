/* Its recorder holds a lock on each one's folder. Unlike a PID, that means the same in every
 * namespace, and ends with the process. */
#include "record/linux/temporary_cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/folder_listing.h"
#include "record/linux/cgroup.h"

#define NAME_FORMAT "cairn-record-%d-%" PRIx64
#define NAME_PATTERN "cairn-record-[0-9]*-[0-9a-f]*"
#define RETRY_PAUSE_NS (2 * NS_PER_MS)
enum { MOST_CREATIONS = 8, MOST_REMOVALS = 100 };

struct temporary_cgroup {
    int home_fd, fd;
    char name[64];
};

/* Members may be forking, or be in the middle of an exit, when they cannot be moved. */
static void evacuate(void *home_fd, int cgroup_fd, int parent_fd, const char *name)
{
    for (int attempt = 0; attempt < MOST_REMOVALS; attempt++) {
        SCOPED(id_list) pids = {0};
        id_list_read_file(&pids, cgroup_fd, "cgroup.procs");
        for (size_t i = 0; i < pids.ids.count; i++)
            if (pids.ids.items[i]) /* 0 is one of another namespace, but would move the caller */
                cgroup_admit(*(const int *)home_fd, pids.ids.items[i]);
        if (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno != EBUSY)
            return;
        nanosleep(&(struct timespec){0, RETRY_PAUSE_NS}, NULL);
    }
}

/* -1 if another process holds it. */
static int open_locked(int home_fd, const char *name)
{
    AUTO_FD fd = openat(home_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 ? fd_take(&fd) : -1;
}

static void sweep(int home_fd)
{
    SCOPED(folder_listing) home;
    if (!folder_listing_init(&home, home_fd, "."))
        return;
    for (const struct dirent *entry; (entry = folder_listing_next(&home));) {
        bool is_temporary = fnmatch(NAME_PATTERN, entry->d_name, 0) == 0;
        AUTO_FD abandoned = is_temporary ? open_locked(home_fd, entry->d_name) : -1;
        if (abandoned >= 0)
            cgroup_walk(home_fd, entry->d_name, evacuate, &home_fd);
    }
}

/* Another recorder's sweep can take the folder before it is locked. */
static bool create(struct temporary_cgroup *cgroup)
{
    for (int attempt = 0; attempt < MOST_CREATIONS; attempt++) {
        snprintf(cgroup->name, sizeof cgroup->name, NAME_FORMAT, getpid(),
                 (uint64_t)clock_monotonic_ns());
        if (mkdirat(cgroup->home_fd, cgroup->name, 0755) != 0)
            return false;
        cgroup->fd = open_locked(cgroup->home_fd, cgroup->name);
        if (cgroup->fd >= 0 && faccessat(cgroup->home_fd, cgroup->name, F_OK, 0) == 0)
            return true;
        fd_close(&cgroup->fd);
        unlinkat(cgroup->home_fd, cgroup->name, AT_REMOVEDIR);
    }
    return false;
}

struct temporary_cgroup *temporary_cgroup_new(struct error *err)
{
    AUTO(temporary_cgroup) *cgroup = malloc(sizeof *cgroup);
    if (!cgroup)
        return as_null(fail_memory(err));
    *cgroup = (struct temporary_cgroup){.home_fd = cgroup_open_own(err), .fd = -1};
    if (cgroup->home_fd < 0)
        return NULL;
    sweep(cgroup->home_fd);
    if (!create(cgroup))
        return as_null(fail_errno(err, "cannot make a cgroup"));
    return TAKE(cgroup);
}

void temporary_cgroup_free(struct temporary_cgroup *cgroup)
{
    if (!cgroup)
        return;
    if (cgroup->fd >= 0)
        cgroup_walk(cgroup->home_fd, cgroup->name, evacuate, &cgroup->home_fd);
    fd_close(&cgroup->fd);
    fd_close(&cgroup->home_fd);
    free(cgroup);
}

int temporary_cgroup_fd(const struct temporary_cgroup *cgroup)
{
    return cgroup->fd;
}
