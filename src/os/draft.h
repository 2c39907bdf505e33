/* Drafts: the hidden temporary names of atomic files. A kill can leave one behind. */
#pragma once

struct draft_name {
    char text[64];
};

/* .cairn-THREAD-TIME.part */
struct draft_name draft_name_new(void);

/* A locked draft counts as in use at any age. Closing the file unlocks it too. */
void draft_lock(int fd);
void draft_unlock(int fd);

/* Deletes this user's regular files of such a name that are not in use, and have not been written
 * for an hour: some file systems keep no locks. */
void drafts_clear(int folder_fd);
