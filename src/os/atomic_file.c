#include "os/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/text.h"
#include "os/clock.h"
#include "os/dir.h"

#define PREFIX ".cairn-"
#define ENDING ".part"
enum { TIME_DIGITS = 16, STALE_SECONDS = 3600 };

struct draft_name {
    char text[64];
};

/* .cairn-THREAD-TIME.part */
static struct draft_name draft_name_new(void)
{
    struct draft_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%d-%0*" PRIx64 ENDING, gettid(), TIME_DIGITS,
             (uint64_t)clock_wall_ns());
    return name;
}

static bool is_draft_name(const char *name)
{
    if (!text_starts_with(name, PREFIX))
        return false;
    const char *thread = name + strlen(PREFIX), *dash = thread + strspn(thread, DIGITS);
    return dash > thread && *dash == '-' && strspn(dash + 1, "0123456789abcdef") == TIME_DIGITS &&
           text_equal(dash + 1 + TIME_DIGITS, ENDING);
}

/* The lock is a shared one, since NFS gives no other to a reader. */
static bool is_abandoned(int folder_fd, const char *name)
{
    struct stat status;
    if (!dir_has_file(folder_fd, name, &status) || status.st_uid != geteuid() ||
        status.st_mtime > time(NULL) - STALE_SECONDS)
        return false;
    AUTO_FD fd = dir_open_file(folder_fd, name);
    return fd >= 0 && (flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

void drafts_clear(int folder_fd)
{
    SCOPED(dir_listing) folder;
    if (!dir_listing_init(&folder, folder_fd, "."))
        return;
    for (const struct dirent *entry; (entry = dir_listing_next(&folder));)
        if (is_draft_name(entry->d_name) && is_abandoned(folder_fd, entry->d_name))
            unlinkat(folder_fd, entry->d_name, 0);
}

struct atomic_file {
    int fd;
    bool in_place;
    bool has_draft_name; /* otherwise O_TMPFILE, of which even SIGKILL leaves nothing */
    struct safe_path place;
    bool (*keeps_earlier)(const struct safe_path *place);
    struct draft_name draft_name;
    char path[PATH_MAX]; /* for messages */
};

struct old_name old_name_of(const struct safe_path *place)
{
    struct old_name name;
    snprintf(name.text, sizeof name.text, "%s.old", place->name);
    return name;
}

/* Each writer that creates a draft first deletes abandoned ones, so that they cannot pile up. */
static const char *choose_draft_name(struct atomic_file *file)
{
    drafts_clear(file->place.folder_fd);
    file->draft_name = draft_name_new();
    return file->draft_name.text;
}

static bool open_draft(struct atomic_file *file, mode_t mode)
{
    int folder_fd = file->place.folder_fd;
    /* An O_TMPFILE can be linked only through /proc. */
    if (access("/proc/self/fd", X_OK) == 0)
        file->fd = openat(folder_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (file->fd >= 0)
        return true;
    file->fd =
        openat(folder_fd, choose_draft_name(file), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if ((file->has_draft_name = file->fd >= 0))
        flock(file->fd, LOCK_EX | LOCK_NB); /* shows that a draft is in use */
    return file->has_draft_name;
}

static bool open_at_place(struct atomic_file *file, bool is_private)
{
    const struct safe_path *place = &file->place;
    mode_t usual = place->exists ? place->status.st_mode & ACCESSPERMS : DEFFILEMODE;
    mode_t mode = is_private ? S_IRUSR | S_IWUSR : usual;
    if (!place->exists)
        return open_draft(file, mode);
    if (safe_path_holds_a_file(place))
        return faccessat(place->folder_fd, place->name, W_OK, AT_EACCESS) == 0 &&
               open_draft(file, mode);
    file->in_place = true;
    file->fd = safe_path_open(place, O_WRONLY | (S_ISREG(place->status.st_mode) ? O_APPEND : 0));
    return file->fd >= 0;
}

struct atomic_file *atomic_file_create(const char *path, const struct atomic_file_options *options,
                                       struct error *err)
{
    AUTO(atomic_file) *file = calloc(1, sizeof *file);
    if (!file)
        return as_null(fail_memory(err));
    file->fd = -1;
    file->keeps_earlier = options->keeps_earlier;
    snprintf(file->path, sizeof file->path, "%s", path);
    if (!safe_path_init(&file->place, path, err))
        return NULL;
    if (!open_at_place(file, options->is_private))
        return as_null(fail_errno(err, "cannot write %s", path));
    if (!file->in_place)
        file_owner_hand_over(options->owner, file->fd);
    return TAKE(file);
}

void atomic_file_free(struct atomic_file *file)
{
    if (!file)
        return;
    if (file->has_draft_name)
        unlinkat(file->place.folder_fd, file->draft_name.text, 0);
    safe_path_fini(&file->place);
    fd_close(&file->fd);
    free(file);
}

int atomic_file_fd(const struct atomic_file *file)
{
    return file->fd;
}

const struct safe_path *atomic_file_path(const struct atomic_file *file)
{
    return file && !file->in_place ? &file->place : NULL;
}

static bool link_as(const struct atomic_file *file, const char *name)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, link, file->place.folder_fd, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool move(const struct atomic_file *file, const char *from, const char *to)
{
    return renameat(file->place.folder_fd, from, file->place.folder_fd, to) == 0;
}

/* linkat() cannot replace a file, so an existing name takes a draft name and a rename. */
static bool take_name(struct atomic_file *file)
{
    if (!file->has_draft_name && link_as(file, file->place.name))
        return true;
    file->has_draft_name = file->has_draft_name || link_as(file, choose_draft_name(file));
    return file->has_draft_name && move(file, file->draft_name.text, file->place.name);
}

static bool displace_earlier(struct atomic_file *file, struct error *err)
{
    const struct safe_path *place = &file->place;
    const struct old_name old = old_name_of(place);
    bool keeps = file->keeps_earlier && file->keeps_earlier(place);
    if (keeps && !move(file, place->name, old.text))
        return fail_errno(err, "cannot keep %s as %s", file->path, old.text);
    if (take_name(file))
        return true;
    error_set_errno(err, "cannot write %s", file->path);
    if (keeps)
        move(file, old.text, place->name);
    return false;
}

bool atomic_file_publish(struct atomic_file *file, struct error *err)
{
    if (!file->in_place && !displace_earlier(file, err))
        return false;
    if (file->has_draft_name)
        flock(file->fd, LOCK_UN); /* on SMB a lock keeps readers out */
    file->has_draft_name = false;
    file->in_place = true;
    safe_path_fini(&file->place);
    return true;
}

int atomic_file_open_folder(const char *path, const struct file_owner *owner, struct error *err)
{
    char trimmed[PATH_MAX + 1];
    snprintf(trimmed, sizeof trimmed, "%s", path);
    for (size_t end = strlen(trimmed); end > 1 && trimmed[end - 1] == '/';)
        trimmed[--end] = '\0';
    SCOPED(safe_path) place;
    if (!safe_path_init(&place, trimmed, err))
        return -1;
    bool made = !place.exists && mkdirat(place.folder_fd, place.name, S_IRWXU) == 0;
    if (!made && !place.exists && errno != EEXIST) {
        error_set_errno(err, "cannot make the folder %s", path);
        return -1;
    }
    int fd = openat(place.folder_fd, place.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        error_set_errno(err, "cannot open the folder %s", path);
    else if (made)
        file_owner_hand_over(owner, fd);
    return fd;
}
