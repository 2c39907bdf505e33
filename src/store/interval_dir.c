#include "store/interval_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/atomic_file.h"
#include "os/dir.h"
#include "store/destination.h"

#define DRAFT_NAME ".cairn-interval.part"

struct interval_dir {
    struct interval_dir_options options;
    int fd;
    bool has_draft;
    struct retention retention;
};

static uid_t owner_of(const struct interval_dir_options *options)
{
    return options->owner ? options->owner->uid : geteuid();
}

static bool is_cairns_name(const char *name)
{
    return text_ends_with(name, ".cairn") || text_ends_with(name, ".cairn.old") ||
           text_starts_with(name, ".cairn-") || text_starts_with(name, ".push-");
}

/* Makes the earlier intervals private, and the folder too unless it is shared, as /tmp is. */
static void close_to_others(int folder_fd, uid_t owner)
{
    SCOPED(dir_listing) listing;
    struct stat status;
    if (!dir_listing_init(&listing, folder_fd, ".") || fstat(folder_fd, &status) != 0)
        return;
    mode_t allowed = folder_group_access(folder_fd);
    bool stays_open = allowed || status.st_uid != owner || status.st_mode & S_ISVTX;
    struct interval_span span;
    for (const struct dirent *entry; (entry = dir_listing_next(&listing));) {
        stays_open |= !is_cairns_name(entry->d_name);
        if (interval_name_parse(entry->d_name, &span) &&
            dir_has_file(folder_fd, entry->d_name, &status) && status.st_uid == owner)
            destination_close_recording(folder_fd, entry->d_name, allowed);
        else if (summary_name_parse(entry->d_name, &span) &&
                 dir_has_file(folder_fd, entry->d_name, &status) &&
                 status.st_mode & (S_IRWXG | S_IRWXO) & ~allowed)
            unlinkat(folder_fd, entry->d_name, 0);
    }
    if (!stays_open)
        file_close_to_others(folder_fd, 0);
}

static int open_locked(const struct interval_dir_options *options, struct error *err)
{
    const char *path = options->path;
    AUTO_FD fd = atomic_file_open_folder(path, options->owner, err);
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
    close_to_others(fd, owner_of(options));
    drafts_clear(fd);
    return fd_take(&fd);
}

struct interval_dir *interval_dir_open(const struct interval_dir_options *options,
                                       struct error *err)
{
    AUTO(interval_dir) *folder = malloc(sizeof *folder);
    if (!folder)
        return as_null(fail_memory(err));
    *folder = (struct interval_dir){*options, open_locked(options, err)};
    folder->retention = (struct retention){options->keep, folder->fd, options->path,
                                           owner_of(options), options->monitor};
    return folder->fd >= 0 ? TAKE(folder) : NULL;
}

void interval_dir_free(struct interval_dir *folder)
{
    if (!folder)
        return;
    if (folder->has_draft)
        unlinkat(folder->fd, DRAFT_NAME, 0);
    retention_fini(&folder->retention);
    fd_close(&folder->fd);
    free(folder);
}

int interval_dir_fd(const struct interval_dir *folder)
{
    return folder->fd;
}

const char *interval_dir_path(const struct interval_dir *folder)
{
    return folder->options.path;
}

/* The descriptor keeps its number, since others have borrowed it. */
static bool replace_if_removed(struct interval_dir *folder, struct error *err)
{
    struct stat status;
    if (fstat(folder->fd, &status) != 0 || status.st_nlink)
        return true;
    AUTO_FD fd = open_locked(&folder->options, err);
    return fd >= 0 && (dup3(fd, folder->fd, O_CLOEXEC) >= 0 ||
                       fail_errno(err, "cannot open the folder %s", folder->options.path));
}

int interval_dir_draft(struct interval_dir *folder, struct error *err)
{
    if (!replace_if_removed(folder, err))
        return -1;
    interval_dir_trim(folder, 0);
    unlinkat(folder->fd, DRAFT_NAME, 0); /* which a recorder that was killed may have left */
    int fd = openat(folder->fd, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    S_IRUSR | S_IWUSR | folder_group_access(folder->fd));
    folder->has_draft = fd >= 0;
    if (fd < 0)
        error_set_errno(err, "cannot write in %s", folder->options.path);
    else
        file_owner_hand_over(folder->options.owner, fd);
    return fd;
}

bool interval_dir_publish(struct interval_dir *folder, int64_t wall_start_ns, struct error *err)
{
    struct interval_span span = {wall_start_ns, folder->options.every_ns};
    struct stat status;
    /* After the wall clock was set back, an earlier interval may have this name. */
    while (fstatat(folder->fd, interval_name_of(span).text, &status, AT_SYMLINK_NOFOLLOW) == 0)
        span.wall_start_ns += NS_PER_MS;
    if (renameat(folder->fd, DRAFT_NAME, folder->fd, interval_name_of(span).text) != 0)
        return fail_errno(err, "cannot write in %s", folder->options.path);
    folder->has_draft = false;
    retention_begin_file(&folder->retention, span);
    return true;
}

void interval_dir_trim(struct interval_dir *folder, uint64_t current_bytes)
{
    retention_trim(&folder->retention, current_bytes);
}
