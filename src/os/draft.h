/* The hidden name that a new file may have for a while, and that a kill can leave behind. */
#pragma once

struct draft_name {
    char text[64];
};

/* .cairn-THREAD-TIME.part */
struct draft_name draft_name_new(void);

/* From the one to the other, or to the file's closing, a draft counts as in use at any age. */
void draft_lock(int fd);
void draft_unlock(int fd);

/* Deletes this user's regular files of such a name that are not in use, and have not been written
 * for an hour: some file systems keep no locks. */
void drafts_clear(int folder_fd);
