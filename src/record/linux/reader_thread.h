/*
 * The thread that empties the rings, so that unwinding and writing may take their time. It also
 * ends the sampling, on time whatever the other thread is doing.
 */
#pragma once

#include "record/linux/offcpu/duty_cycle.h"
#include "record/linux/ring/ring_reader.h"
#include "record/linux/task_tracker.h"

struct drain;

/* Sampling ends at the stop or the exits, whichever comes first. Everything is borrowed. */
struct drain_options {
    const struct stop *stop;
    const int *pidfds; /* once all of these have exited, if there are any */
    size_t pidfd_count;
    int64_t handover_ns;          /* the age at which a batch is handed over; 0 for the usual */
    bool low_overhead;            /* it is left running, so its own cost counts for more */
    struct clock_duty *duty;      /* may be NULL */
    struct task_tracker *tracker; /* may be NULL */
};

struct drain *drain_start(struct sampler *sampler, struct trace *trace,
                          const struct drain_options *options, struct error *err);
/* Ends the sampling if it has not ended. */
void drain_free(struct drain *drain);
DEFINE_AUTO(drain);

/* One more end, on CLOCK_MONOTONIC. */
void drain_set_deadline(struct drain *drain, int64_t deadline_ns);

/* Waits a moment for records, and exchanges `batch`, which it empties, for them in time order.
 * False if that batch is the last. */
bool drain_take(struct drain *drain, struct batch *batch);

/* After the last batch, the caller may borrow it to read the rings again. */
struct ring_reader *drain_ring_reader(struct drain *drain);

/* Has the kernel's counts read at `first_ns`, which may be INT64_MAX, and so often after it,
 * however late the caller is. */
void drain_count_at(struct drain *drain, int64_t first_ns, int64_t every_ns);

/* The counts as of that first time, or of now if it has not come. */
struct sampler_counts drain_counts(struct drain *drain);
