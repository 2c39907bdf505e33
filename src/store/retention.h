/* Bounds a folder of intervals by deleting the oldest. Summaries count too, but never cost an
 * interval, or a query could delete history. So a part of a large size is reserved for them,
 * whether or not there are any. Each goes before the first of its own intervals. */
#pragma once

#include <sys/types.h>

#include "base/monitor.h"
#include "base/vector.h"
#include "store/interval_name.h"

/* Zero is no bound. */
struct keep {
    int64_t age_ns; /* since a file's end */
    uint64_t bytes; /* of all the files, the current one too */
};

struct kept_file {
    struct interval_span span;
    uint64_t bytes;
    enum detail summary; /* what kind it is; DETAIL_SAMPLES, which is 0, for an interval */
};

/* The caller fills the first members, which are borrowed, and leaves the rest zero. */
struct retention {
    struct keep keep;
    int folder_fd;
    const char *folder_path;
    uid_t owner; /* whose files may go, beside this user's own */
    const struct monitor *monitor;

    struct interval_span current;
    VECTOR(struct kept_file) files; /* the others, oldest first, from `first` on */
    size_t first;
    uint64_t interval_bytes, summary_bytes;
    struct timespec listed; /* the folder's time of change, as of `files` */
    bool has_warned;
};

void retention_fini(struct retention *retention);

/* Call it once a new file has taken its name. That one is never deleted. */
void retention_begin_file(struct retention *retention, struct interval_span span);

/* Deletes only regular files that have both the name and the mark of an interval, or the name of
 * a summary. It lists the folder only if somebody else has changed it. A failure is a warning. */
void retention_trim(struct retention *retention, uint64_t current_bytes);
