#include "os/file_owner.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_owner_of_sudo(struct file_owner *caller)
{
    const char *uid = secure_getenv("SUDO_UID"), *gid = secure_getenv("SUDO_GID");
    if (geteuid() != 0 || !uid)
        return false;
    caller->uid = (uid_t)strtoul(uid, NULL, 10);
    caller->gid = gid ? (gid_t)strtoul(gid, NULL, 10) : getegid();
    return true;
}

void file_owner_hand_over(const struct file_owner *owner, int fd)
{
    if (owner)
        (void)!fchown(fd, owner->uid, owner->gid);
}

void file_close_to_others(int fd, mode_t allowed)
{
    struct stat status;
    mode_t taken = (S_IRWXG | S_IRWXO) & ~allowed;
    if (fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
        status.st_mode & taken)
        fchmod(fd, status.st_mode & ALLPERMS & ~taken);
}

mode_t folder_group_access(int folder_fd)
{
    struct stat status;
    return fstat(folder_fd, &status) == 0 && !(status.st_mode & S_IRWXO) ? status.st_mode & S_IRGRP
                                                                         : 0;
}
