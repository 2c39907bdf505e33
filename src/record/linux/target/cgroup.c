#include "record/linux/target/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "base/text.h"
#include "os/dir.h"
#include "os/procfs.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define CONTROLLER "perf_event"
enum { DEEPEST_NESTING = 32 };

/* The strings are borrowed from the two texts. */
struct hierarchy {
    struct buffer memberships, mounts;
    bool is_version_1;
    const char *own_path;
    const char *mount_point;
    const char *mounted_path; /* in a container, often not the root */
};

static void hierarchy_fini(struct hierarchy *hierarchy)
{
    buffer_fini(&hierarchy->memberships);
    buffer_fini(&hierarchy->mounts);
}

static bool lists_controller(char *list)
{
    for (const char *word; (word = strsep(&list, ","));)
        if (text_equal(word, CONTROLLER))
            return true;
    return false;
}

/* Lines are "NUMBER:CONTROLLERS:PATH", with no controllers for version 2. */
static void find_membership(struct hierarchy *hierarchy)
{
    char *rest = (char *)hierarchy->memberships.bytes;
    for (char *line; !hierarchy->is_version_1 && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        hierarchy->is_version_1 = lists_controller(controllers);
        if (hierarchy->is_version_1 || !*controllers)
            hierarchy->own_path = line;
    }
}

/* What follows `ancestor` in `path`, without a leading slash; NULL if it lies elsewhere. */
static const char *path_below(const char *path, const char *ancestor)
{
    size_t length = text_equal(ancestor, "/") ? 0 : strlen(ancestor);
    if (strncmp(path, ancestor, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + strspn(path + length, "/");
}

/* "ID PARENT DEVICE PATH MOUNT_POINT ... - TYPE SOURCE OPTIONS" */
static void consider_mount(struct hierarchy *hierarchy, char *line)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return;
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (hierarchy->is_version_1 ? !text_equal(type, "cgroup") || !lists_controller(tail)
                                : !text_equal(type, "cgroup2"))
        return;
    const char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    if (fields[4] && path_below(hierarchy->own_path, fields[3])) {
        hierarchy->mounted_path = fields[3];
        hierarchy->mount_point = fields[4];
    }
}

static bool hierarchy_init(struct hierarchy *hierarchy, struct error *err)
{
    errno = 0;
    if (kernel_file_read(&hierarchy->memberships, AT_FDCWD, "/proc/self/cgroup"))
        find_membership(hierarchy);
    if (hierarchy->own_path &&
        kernel_file_read(&hierarchy->mounts, AT_FDCWD, "/proc/self/mountinfo")) {
        char *rest = (char *)hierarchy->mounts.bytes;
        for (char *line; !hierarchy->mount_point && (line = strsep(&rest, "\n"));)
            consider_mount(hierarchy, line);
    }
    if (!hierarchy->mount_point && is_resource_error(errno))
        return fail_errno(err, "cannot find the cgroups");
    return hierarchy->mount_point ||
           fail(err, "no cgroup file system for perf events is mounted; mount cgroup2");
}

static int open_within(const struct hierarchy *hierarchy, const char *path)
{
    const char *below = *path == '/' ? path_below(path, hierarchy->mounted_path) : path;
    char folder[PATH_MAX];
    if (below && snprintf(folder, sizeof folder, "%s/%s", hierarchy->mount_point, below) < PATH_MAX)
        return open(folder, FOLDER_FLAGS);
    errno = ENOENT;
    return -1;
}

static bool is_cgroup(int fd)
{
    struct statfs system;
    return fd >= 0 && fstatfs(fd, &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

int cgroup_open(const char *path, struct error *err)
{
    AUTO_FD fd = open(path, FOLDER_FLAGS);
    if (is_cgroup(fd))
        return fd_take(&fd);
    fd_close(&fd);
    SCOPED(hierarchy) hierarchy = {0};
    if (!hierarchy_init(&hierarchy, err))
        return -1;
    fd = open_within(&hierarchy, path);
    if (is_cgroup(fd))
        return fd_take(&fd);
    if (fd < 0 && errno != ENOENT && errno != ENOTDIR)
        error_set_errno(err, "cannot open the cgroup %s", path);
    else
        error_set(err, ERROR_FAILURE, "there is no cgroup %s; name a folder under %s", path,
                  hierarchy.mount_point);
    return -1;
}

/* A removed cgroup is empty, and the processes of a threaded one are listed in one above it. */
static bool is_harmless(int code, unsigned depth)
{
    return code == ENOENT || code == ENODEV || (code == EOPNOTSUPP && depth > 0);
}

static bool list_below(struct id_list *pids, int parent_fd, const char *name, unsigned depth)
{
    SCOPED(dir_listing) folder = {0};
    if (depth == DEEPEST_NESTING)
        return true;
    if (!dir_listing_init(&folder, parent_fd, name))
        return is_harmless(errno, depth);
    int failure = 0;
    for (const struct dirent *entry; (entry = dir_listing_next(&folder));)
        if (entry->d_type == DT_DIR &&
            !list_below(pids, dir_listing_fd(&folder), entry->d_name, depth + 1))
            failure = errno;
    if (!id_list_read_file(pids, dir_listing_fd(&folder), "cgroup.procs"))
        failure = is_harmless(errno, depth) ? failure : errno;
    errno = failure;
    return !failure;
}

bool cgroup_list_processes(struct id_list *pids, int cgroup_fd)
{
    return list_below(pids, cgroup_fd, ".", 0);
}
