/* Where a recording's samples go: memory, one file, or a folder with a file for each interval.
 * The files are closed to other users. */
#pragma once

#include "record/recording.h"

/* All zeros before recording_store_init(). */
struct recording_store {
    const struct recording_options *options;
    struct profile *profile;
    struct interval_dir *folder;
    struct profile_writer *writer; /* NULL in memory, and while a folder cannot be written */
    struct output *out;
    int interval_fd;       /* of `out`, in a folder */
    struct samples stored; /* of this interval, if somebody will take it */
    uint64_t files, earlier_bytes;

    bool is_running;
    bool awaits_sample; /* unpublished so far: it would displace a recording with samples */
    bool is_failing, has_warned;
    struct error failure;
    uint64_t dropped; /* samples that no file holds or counts as lost yet */
};

/* Both are borrowed. It writes at once, so a full disk shows before a command runs for nothing.
 * For a folder that is only a warning. */
bool recording_store_init(struct recording_store *store, const struct recording_options *options,
                          struct profile *profile, struct error *err);
void recording_store_fini(struct recording_store *store);

/* Publishes the first file, and keeps what had its name as PATH.old. Where that would displace a
 * recording with samples, it waits for a sample of its own. */
bool recording_store_start(struct recording_store *store, struct error *err);

/* Writes what is new. With a path, the profile is left without samples. */
bool recording_store_append(struct recording_store *store, struct error *err);

/* Marks the file as whole, and gives the profile its samples back if somebody will take it. */
bool recording_store_close(struct recording_store *store, struct error *err);

/* After that, goes on with another profile. */
void recording_store_next(struct recording_store *store, struct profile *profile);

/* Fails if the latest interval could not be written. */
bool recording_store_check(const struct recording_store *store, struct error *err);

uint64_t recording_store_bytes(const struct recording_store *store);
