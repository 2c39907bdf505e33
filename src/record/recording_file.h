/* The file that a recording grows in. It displaces an earlier one only once it has begun. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct file_owner {
    uid_t uid;
    gid_t gid;
};

/* Does nothing for NULL, nor where files have no owners, as on FAT. */
void file_owner_hand_over(const struct file_owner *owner, int fd);

struct interval_folder; /* record/interval_folder.h */
struct recording_file;

/* Nothing at `path` changes yet. "-" is standard output. `owner` may be NULL. */
struct recording_file *recording_file_create(const char *path, const struct file_owner *owner,
                                             const struct profile *profile, struct error *err);
/* The next file of a folder, which is borrowed. It is named after the profile's start. */
struct recording_file *recording_file_create_in(struct interval_folder *folder,
                                                const struct file_owner *owner,
                                                const struct profile *profile, struct error *err);
void recording_file_free(struct recording_file *file);
DEFINE_AUTO(recording_file);

/* As profile_writer_append() and profile_writer_finish(). */
bool recording_file_append(struct recording_file *file, struct error *err);
bool recording_file_finish(struct recording_file *file, struct error *err);

/* Gives the file its name, and keeps what had that name as PATH.old. */
bool recording_file_publish(struct recording_file *file, struct error *err);

uint64_t recording_file_size(const struct recording_file *file);
