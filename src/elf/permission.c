#include "elf/permission.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "elf/file/elf_file.h"

enum { MOST_GROUPS = 1024, ACCOUNT_BYTES = 4096 };

static bool is_member(uid_t user, gid_t group)
{
    struct passwd account, *found = NULL;
    char texts[ACCOUNT_BYTES];
    gid_t groups[MOST_GROUPS];
    int count = MOST_GROUPS;
    if (user == ANY_USER || getpwuid_r(user, &account, texts, sizeof texts, &found) != 0 ||
        !found || getgrouplist(account.pw_name, account.pw_gid, groups, &count) < 0)
        return false;
    for (int i = 0; i < count; i++)
        if (groups[i] == group)
            return true;
    return false;
}

/* `right` is S_IROTH or S_IXOTH. With an ACL, the group's bits are only an upper bound. */
static bool permits(const char *path, uid_t user, mode_t right)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (status.st_uid == user)
        return status.st_mode & right << 6;
    bool to_group = status.st_mode & right << 3, to_others = status.st_mode & right;
    if (to_group == to_others || !is_member(user, status.st_gid))
        return to_others;
    return to_group && getxattr(path, "system.posix_acl_access", NULL, 0) < 0;
}

bool user_could_read(uid_t user, const char *real_path)
{
    if (user == 0)
        return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", real_path);
    bool could = permits(path, user, S_IROTH);
    for (char *slash; could && (slash = strrchr(path, '/')) && slash != path;) {
        *slash = '\0';
        could = permits(path, user, S_IXOTH);
    }
    return could;
}

static uid_t owner_of(const struct elf_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 ? status.st_uid : ANY_USER;
}

struct debug_owners binary_debug_owners(struct binary *binary)
{
    return (struct debug_owners){owner_of(binary_file(binary)),
                                 owner_of(binary_debug_file(binary))};
}
