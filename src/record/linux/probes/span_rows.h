/* Enters spans into a profile. Each gets a row, unless short ones come so fast that the profile
 * would be all spans: then those of one thread, name and labels, and of nearly one length, share a
 * row. */
#pragma once

#include "base/map.h"
#include "pipeline/pipeline.h"

struct span_rows {
    struct pipeline *pipeline;
    event_id event;
    int64_t next_single_ns; /* up to a burst in the past */
    VECTOR(struct shared_span_row) shared;
    struct map indexes; /* into that, plus 1 */
};

/* Adds their event. */
void span_rows_init(struct span_rows *rows, struct pipeline *pipeline, struct profile *profile);
void span_rows_fini(struct span_rows *rows);

/* `start` is its beginning and its thread. */
void span_rows_add(struct span_rows *rows, struct profile *profile, struct task start,
                   int64_t duration_ns, const char *name, label_id labels);

/* Call it before the profile is replaced. */
void span_rows_flush(struct span_rows *rows);
