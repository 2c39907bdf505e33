/* The folder of a continuous recording. One recorder at a time has it, and reaches it through a
 * descriptor, so that others who can write there cannot lead it elsewhere. */
#pragma once

#include "base/cleanup.h"
#include "os/file_owner.h"
#include "store/retention.h"

struct interval_dir;

/* Everything is borrowed. */
struct interval_dir_options {
    const char *path;
    const struct file_owner *owner; /* of the files, and of a folder that is made; may be NULL */
    int64_t every_ns;
    struct keep keep;
    const struct monitor *monitor;
};

struct interval_dir *interval_dir_open(const struct interval_dir_options *options,
                                       struct error *err);
/* Discards a draft that has not been published. */
void interval_dir_free(struct interval_dir *folder);
DEFINE_AUTO(interval_dir);

int interval_dir_fd(const struct interval_dir *folder);
const char *interval_dir_path(const struct interval_dir *folder);

/* A descriptor of a new, hidden file, for the caller to close; or -1. */
int interval_dir_draft(struct interval_dir *folder, struct error *err);

/* Names the draft after its start. It displaces nothing. */
bool interval_dir_publish(struct interval_dir *folder, int64_t wall_start_ns, struct error *err);

/* As retention_trim(). */
void interval_dir_trim(struct interval_dir *folder, uint64_t current_bytes);
