#include "record/interval_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "base/new_file.h"
#include "base/numbers.h"
#include "record/recording_file.h"

#define DRAFT_NAME ".cairn-interval.part"

struct interval_folder {
    struct folder_options options;
    int fd;
    bool has_draft;
    struct retention retention;
};

static int open_locked(const struct folder_options *options, struct error *err)
{
    const char *path = options->path;
    bool made;
    AUTO_FD fd = new_file_open_folder(path, &made, err);
    if (fd < 0 && errno == ENOTDIR)
        error_set(err, ERROR_FAILURE, "%s is no folder; with --every, give -o a folder", path);
    if (fd < 0)
        return -1;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        error_set(err, ERROR_FAILURE,
                  "%s: another recording is writing there; end it, or give -o another folder",
                  path);
        return -1;
    }
    if (made)
        file_owner_hand_over(options->owner, fd);
    drafts_clear(fd);
    return fd_take(&fd);
}

struct interval_folder *interval_folder_open(const struct folder_options *options,
                                             struct error *err)
{
    AUTO(interval_folder) *folder = malloc(sizeof *folder);
    if (!folder)
        return as_null(fail_memory(err));
    *folder = (struct interval_folder){*options, open_locked(options, err)};
    folder->retention =
        (struct retention){options->keep, folder->fd, options->path,
                           options->owner ? options->owner->uid : geteuid(), options->monitor};
    return folder->fd >= 0 ? TAKE(folder) : NULL;
}

void interval_folder_free(struct interval_folder *folder)
{
    if (!folder)
        return;
    if (folder->has_draft)
        unlinkat(folder->fd, DRAFT_NAME, 0);
    retention_fini(&folder->retention);
    fd_close(&folder->fd);
    free(folder);
}

int interval_folder_fd(const struct interval_folder *folder)
{
    return folder->fd;
}

const char *interval_folder_path(const struct interval_folder *folder)
{
    return folder->options.path;
}

/* The descriptor keeps its number, since others have borrowed it. */
static bool replace_if_removed(struct interval_folder *folder, struct error *err)
{
    struct stat status;
    if (fstat(folder->fd, &status) != 0 || status.st_nlink)
        return true;
    AUTO_FD fd = open_locked(&folder->options, err);
    return fd >= 0 && (dup3(fd, folder->fd, O_CLOEXEC) >= 0 ||
                       fail_errno(err, "cannot open the folder %s", folder->options.path));
}

int interval_folder_draft(struct interval_folder *folder, struct error *err)
{
    if (!replace_if_removed(folder, err))
        return -1;
    interval_folder_trim(folder, 0);
    unlinkat(folder->fd, DRAFT_NAME, 0); /* which a recorder that was killed may have left */
    int fd = openat(folder->fd, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    folder->has_draft = fd >= 0;
    if (fd < 0)
        error_set_errno(err, "cannot write in %s", folder->options.path);
    return fd;
}

bool interval_folder_publish(struct interval_folder *folder, int64_t wall_start_ns,
                             struct error *err)
{
    struct interval_span span = {wall_start_ns, folder->options.every_ns};
    struct stat status;
    /* A clock that was put back comes to the same times again. */
    while (fstatat(folder->fd, interval_name_of(span).text, &status, AT_SYMLINK_NOFOLLOW) == 0)
        span.wall_start_ns += NS_PER_MS;
    if (renameat(folder->fd, DRAFT_NAME, folder->fd, interval_name_of(span).text) != 0)
        return fail_errno(err, "cannot write in %s", folder->options.path);
    folder->has_draft = false;
    retention_begin_file(&folder->retention, span);
    return true;
}

void interval_folder_trim(struct interval_folder *folder, uint64_t current_bytes)
{
    retention_trim(&folder->retention, current_bytes);
}
