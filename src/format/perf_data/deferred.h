/* Deferred callchains: samples that wait for the user part of their callchain, which the kernel
 * writes as the thread returns to user mode. */
#pragma once

#include "base/map.h"
#include "perf_event/sample.h"
#include "pipeline/pipeline.h"

/* All zeros is empty. */
struct deferred_samples {
    struct map by_thread;
};

void deferred_samples_fini(struct deferred_samples *deferred);

/* False when memory runs out. */
bool deferred_samples_hold(struct deferred_samples *deferred, struct pipeline *pipeline,
                           const struct raw_sample *sample, uint64_t cookie);

/* Gives a thread's samples to the pipeline: with `chain` if it is theirs, and otherwise, or if it
 * is NULL, with their kernel part alone. False when memory runs out. */
bool deferred_samples_release(struct deferred_samples *deferred, struct pipeline *pipeline,
                              int32_t tid, const struct perf_deferred_chain *chain);

bool deferred_samples_release_all(struct deferred_samples *deferred, struct pipeline *pipeline);
