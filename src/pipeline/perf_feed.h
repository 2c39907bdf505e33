/* Tells a pipeline of the kernel's side-band records. */
#pragma once

#include "base/map.h"
#include "perf_event/record.h"
#include "pipeline/pipeline.h"

/* Set `pipeline`, and leave the rest zero. */
struct perf_feed {
    struct pipeline *pipeline;
    struct map throttled_since; /* event id to time */
    uint64_t unclaimed_lost;    /* in LOST records, and not yet in a closing LOST_SAMPLES */
};

void perf_feed_fini(struct perf_feed *feed);

/* Takes MMAP, MMAP2, COMM, FORK, EXIT, LOST, LOST_SAMPLES, THROTTLE and UNTHROTTLE, in time order,
 * and passes over other types. */
void perf_feed_record(struct perf_feed *feed, const struct perf_side_band *record);

/* At the end: reports the throttling that no UNTHROTTLE ended. */
void perf_feed_finish(struct perf_feed *feed);
