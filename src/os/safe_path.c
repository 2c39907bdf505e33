#include "os/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "os/file_owner.h"

enum { MOST_LINKS = 40, HANDLE = O_PATH | O_CLOEXEC };
#define SEVERAL_USERS ((uid_t)-1)

struct walk {
    struct safe_path *place;
    char rest[PATH_MAX];
    unsigned links;
    uid_t link_owner; /* the user, other than root, whose links were followed; or 0 */
};

static bool refuse(int code)
{
    errno = code;
    return false;
}

static bool enter(struct safe_path *place, int fd)
{
    if (fd < 0)
        return false;
    fd_close(&place->folder_fd);
    place->folder_fd = fd;
    return true;
}

/* Takes the next component off the rest of the path. After a last slash that is ".". */
static bool take_name(struct walk *walk)
{
    const char *name = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(name, "/");
    if (length > NAME_MAX)
        return refuse(ENAMETOOLONG);
    snprintf(walk->place->name, NAME_MAX + 1, "%.*s", length ? (int)length : 1,
             length ? name : ".");
    memmove(walk->rest, name + length, strlen(name + length) + 1);
    return true;
}

static bool follow(struct walk *walk, int link_fd, uid_t owner)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", target, sizeof target);
    size_t rest_size = strlen(walk->rest) + 1;
    if (length <= 0 || ++walk->links > MOST_LINKS)
        return refuse(length < 0 ? errno : ELOOP);
    if ((size_t)length + rest_size > sizeof walk->rest)
        return refuse(ENAMETOOLONG);
    memmove(walk->rest + length, walk->rest, rest_size);
    memcpy(walk->rest, target, (size_t)length);
    if (owner)
        walk->link_owner = !walk->link_owner || walk->link_owner == owner ? owner : SEVERAL_USERS;
    return *target != '/' || enter(walk->place, open("/", HANDLE));
}

/* Only the kernel can follow a link of /proc to an open file, or into another mount namespace. */
static void pass_proc_link(struct walk *walk, int *fd)
{
    struct safe_path *place = walk->place;
    struct statfs system;
    struct stat status;
    if (!S_ISLNK(place->status.st_mode) || fstatfs(*fd, &system) != 0 ||
        system.f_type != PROC_SUPER_MAGIC)
        return;
    AUTO_FD target = openat(place->folder_fd, place->name, HANDLE);
    if (target < 0 || fstat(target, &status) != 0)
        return;
    fd_close(fd);
    *fd = fd_take(&target);
    place->status = status;
    place->is_a_descriptor = !*walk->rest;
}

static bool resolve(struct walk *walk)
{
    struct safe_path *place = walk->place;
    while (take_name(walk)) {
        AUTO_FD fd = openat(place->folder_fd, place->name, HANDLE | O_NOFOLLOW);
        if (fd < 0 || fstat(fd, &place->status) != 0)
            return errno == ENOENT && !*walk->rest;
        pass_proc_link(walk, &fd);
        bool is_link = S_ISLNK(place->status.st_mode);
        if (!is_link && !*walk->rest)
            return place->exists = true;
        if (!(is_link ? follow(walk, fd, place->status.st_uid) : enter(place, fd_take(&fd))))
            return false;
    }
    return false;
}

/* Whether that user could have written there without root's help. A regular file is replaced, and
 * the earlier one moved aside, so it is their folder that counts. */
static bool is_open_to(const struct safe_path *place, uid_t user)
{
    const struct stat *status = &place->status;
    if (place->exists && !safe_path_holds_a_file(place))
        return status->st_uid == user || (status->st_mode & S_IWOTH && !place->is_a_descriptor);
    struct stat folder;
    return fstat(place->folder_fd, &folder) == 0 &&
           (folder.st_uid == user ||
            (folder.st_mode & S_IWOTH && (!place->exists || status->st_uid == user)));
}

/* Another user's FIFO or device. One that nobody reads would block Cairn for ever. */
static bool is_other_users_stream(const struct safe_path *place)
{
    const struct stat *status = &place->status;
    struct file_owner caller;
    return place->exists && !place->is_a_descriptor && !S_ISREG(status->st_mode) &&
           !S_ISDIR(status->st_mode) && status->st_uid &&
           (!file_owner_of_sudo(&caller) || caller.uid != status->st_uid) &&
           !(S_ISCHR(status->st_mode) && status->st_mode & S_IWOTH);
}

bool safe_path_init(struct safe_path *place, const char *path, struct error *err)
{
    *place = (struct safe_path){.folder_fd = open(*path == '/' ? "/" : *path ? "." : "", HANDLE)};
    struct walk walk = {place};
    bool fits = snprintf(walk.rest, sizeof walk.rest, "%s", path) < PATH_MAX;
    if (place->folder_fd < 0 || !(fits ? resolve(&walk) : refuse(ENAMETOOLONG)))
        return fail_errno(err, "cannot write %s", path);
    if (geteuid() != 0)
        return true;
    errno = EACCES;
    if (walk.link_owner && !is_open_to(place, walk.link_owner))
        return fail(err,
                    "cannot write %s: another user's link leads from there to what is not that "
                    "user's; remove the link, or give the real path",
                    path);
    return !is_other_users_stream(place) ||
           fail(err, "cannot write %s: it is another user's FIFO or device; name another file",
                path);
}

void safe_path_fini(struct safe_path *place)
{
    fd_close(&place->folder_fd);
}

static bool is_still_there(const struct safe_path *place, int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 &&
           ((status.st_dev == place->status.st_dev && status.st_ino == place->status.st_ino &&
             status.st_uid == place->status.st_uid) ||
            refuse(ESTALE));
}

int safe_path_open(const struct safe_path *place, int flags)
{
    flags |= O_CLOEXEC | O_NOCTTY | (place->is_a_descriptor ? 0 : O_NOFOLLOW);
    AUTO_FD fd = openat(place->folder_fd, place->name, flags);
    return is_still_there(place, fd) ? fd_take(&fd) : -1;
}
