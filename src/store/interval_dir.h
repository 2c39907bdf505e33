/* The folder of a continuous recording. One recorder at a time has it, and reaches it through a
 * descriptor, so that others who can write there cannot lead it elsewhere. */
#pragma once

#include "base/cleanup.h"
#include "os/file_owner.h"
#include "store/retention.h"

struct interval_folder;

/* Everything is borrowed. */
struct folder_options {
    const char *path;
    const struct file_owner *owner; /* of the files, and of a folder that is made; may be NULL */
    int64_t every_ns;
    struct keep keep;
    const struct monitor *monitor;
};

struct interval_folder *interval_folder_open(const struct folder_options *options,
                                             struct error *err);
/* Discards a draft that has not been published. */
void interval_folder_free(struct interval_folder *folder);
DEFINE_AUTO(interval_folder);

int interval_folder_fd(const struct interval_folder *folder);
const char *interval_folder_path(const struct interval_folder *folder);

/* A descriptor of a new, hidden file, for the caller to close; or -1. */
int interval_folder_draft(struct interval_folder *folder, struct error *err);

/* Names the draft after its start. It displaces nothing. */
bool interval_folder_publish(struct interval_folder *folder, int64_t wall_start_ns,
                             struct error *err);

/* As retention_trim(). */
void interval_folder_trim(struct interval_folder *folder, uint64_t current_bytes);
