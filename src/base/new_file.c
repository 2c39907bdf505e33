#include "base/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

struct new_file {
    int fd;
    bool in_place;
    bool has_draft_name; /* otherwise it has no name at all, and even SIGKILL leaves nothing */
    char path[PATH_MAX];
    char draft_path[PATH_MAX + 64];
};

static bool open_draft(struct new_file *file, mode_t mode)
{
    int folder_length = (int)(text_base_name(file->path) - file->path);
    char folder[PATH_MAX + 2];
    snprintf(folder, sizeof folder, "%.*s.", folder_length, file->path);
    snprintf(file->draft_path, sizeof file->draft_path, "%.*s.cairn-%d-%" PRIx64 ".part",
             folder_length, file->path, gettid(), (uint64_t)clock_wall_ns());

    /* A file without a name gets one through /proc. */
    if (access("/proc/self/fd", X_OK) == 0)
        file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (file->fd < 0) {
        file->fd = open(file->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        file->has_draft_name = file->fd >= 0;
    }
    return file->fd >= 0;
}

static bool open_for(struct new_file *file, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        return false;
    if (exists && !S_ISREG(status.st_mode)) {
        file->in_place = true;
        file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else if (!exists ||
               (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 && realpath(path, file->path))) {
        open_draft(file, exists ? status.st_mode & ACCESSPERMS : DEFFILEMODE);
    }
    return file->fd >= 0;
}

struct new_file *new_file_create(const char *path, struct error *err)
{
    AUTO(new_file) *file = calloc(1, sizeof *file);
    if (!file)
        return as_null(fail_memory(err));
    file->fd = -1;
    snprintf(file->path, sizeof file->path, "%s", path);
    if (!open_for(file, path))
        return as_null(fail_errno(err, "cannot write %s", path));
    return TAKE(file);
}

void new_file_free(struct new_file *file)
{
    if (!file)
        return;
    if (file->has_draft_name)
        unlink(file->draft_path);
    fd_close(&file->fd);
    free(file);
}

int new_file_fd(const struct new_file *file)
{
    return file->fd;
}

static bool name_draft(struct new_file *file)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    file->has_draft_name =
        linkat(AT_FDCWD, link, AT_FDCWD, file->draft_path, AT_SYMLINK_FOLLOW) == 0;
    return file->has_draft_name;
}

bool new_file_publish(struct new_file *file, struct error *err)
{
    if (file->in_place)
        return true;
    if ((!file->has_draft_name && !name_draft(file)) || rename(file->draft_path, file->path) != 0)
        return fail_errno(err, "cannot write %s", file->path);
    file->has_draft_name = false;
    file->in_place = true;
    return true;
}
