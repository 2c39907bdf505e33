/* The file that a recording grows in. It is closed to other users. */
#pragma once

#include "os/file_owner.h"
#include "profile/profile.h"

struct interval_folder; /* store/interval_dir.h */
struct recording_file;

/* Nothing at `path` changes yet. "-" is standard output. `owner` may be NULL. */
struct recording_file *recording_file_create(const char *path, const struct file_owner *owner,
                                             const struct profile *profile, struct error *err);
/* The next file of a folder, which is borrowed. It is named after the profile's start. */
struct recording_file *recording_file_create_in(struct interval_folder *folder,
                                                const struct profile *profile, struct error *err);
void recording_file_free(struct recording_file *file);
DEFINE_AUTO(recording_file);

/* As profile_writer_append() and profile_writer_finish(). */
bool recording_file_append(struct recording_file *file, struct error *err);
bool recording_file_finish(struct recording_file *file, struct error *err);

/* Whether publishing it would move or delete a recording with samples. */
bool recording_file_displaces_samples(const struct recording_file *file);

/* Gives the file its name, and keeps what had that name as PATH.old. */
bool recording_file_publish(struct recording_file *file, struct error *err);

uint64_t recording_file_size(const struct recording_file *file);
