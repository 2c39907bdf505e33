/* The files of continuous recordings, of which only those in a range of time need be read. */
#pragma once

#include "format/format.h"
#include "profile/merge.h"
#include "store/interval_name.h"

struct interval_file {
    const char *folder; /* borrowed */
    struct interval_span span;
};

/* All zeros is none. */
struct interval_files {
    VECTOR(struct interval_file) list;
};

void interval_files_fini(struct interval_files *files);

/* Adds them to `whole`, whose start and end come out the same whatever the range in `options`. A
 * recorder may be writing and deleting them, and one that is damaged is left out with a warning. */
bool interval_files_read(struct interval_files *files, struct merged *whole,
                         const struct read_options *options, struct error *err);

/* A file that was found in a folder, where others may have put a link to a FIFO or a device. */
struct input *folder_member_open(const char *path, struct error *err);
