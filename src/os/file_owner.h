/* The owner and mode of the files that Cairn writes. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct file_owner {
    uid_t uid;
    gid_t gid;
};

/* False unless this is root, and sudo names who called it. */
bool file_owner_of_sudo(struct file_owner *caller);

/* Does nothing for NULL, nor where files have no owners, as on FAT. */
void file_owner_hand_over(const struct file_owner *owner, int fd);

/* Clears the group's and others' permission bits of a regular file or folder, except `allowed`.
 * Only its owner and root can. */
void file_close_to_others(int fd, mode_t allowed);

/* S_IRGRP if a folder's group may read what is written there, or else 0. One that is closed to all
 * but its group, as the service's is, was made for that group. */
mode_t folder_group_access(int folder_fd);
