/* The weight of each sample of a perf event. An event's weights add up to the kernel's count
 * exactly, and any shortfall is entered as "[not sampled]". For the clocks, not_sampled.h does
 * that. */
#pragma once

#include "perf_event/sample.h"
#include "pipeline/pipeline.h"
#include "record/linux/events/evlist.h"
#include "record/linux/ring/batch.h"

/* Set the first three, and leave the rest zero. */
struct event_weights {
    const struct evlist *evlist;
    struct pipeline *pipeline;
    event_id first_event;

    struct evsel_weights {
        double scale;    /* in the present batch */
        double fraction; /* carried over from rounding */
        int64_t total;
        struct task latest;
    } evsels[MOST_EVENTS];
};

/* `scratch` is overwritten. */
void event_weights_begin_batch(struct event_weights *weights, const struct batch *batch,
                               struct perf_sample *scratch);
void event_weights_weigh(struct event_weights *weights, const struct batch_item *item,
                         struct perf_sample *decoded);

/* At the end. `end` has the time, and a process for an event that had no sample. */
void event_weights_reconcile(struct event_weights *weights, const struct evlist_counts *totals,
                             struct task end);
