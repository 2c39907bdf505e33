/*
 * The thread that empties the rings, so that unwinding and writing may take their time. It also
 * ends the sampling, on time whatever the other thread is doing.
 */
#pragma once

#include "record/linux/heap/heap_feed.h"
#include "record/linux/offcpu/duty_cycle.h"
#include "record/linux/probes/probes.h"
#include "record/linux/ring/ring_reader.h"
#include "record/linux/task_tracker.h"
#include "record/recording.h"

struct reader_thread;

/* Sampling ends at the stop or the exits, whichever comes first. Everything is borrowed. */
struct reader_thread_options {
    const struct stop *stop;
    const int *pidfds; /* once all of these have exited, if there are any */
    size_t pidfd_count;
    int64_t handover_ns;          /* the age at which a batch is handed over; 0 for the usual */
    bool low_overhead;            /* for a continuous recording: wakes less often */
    struct duty_cycle *duty;      /* may be NULL */
    struct task_tracker *tracker; /* may be NULL */
    struct heap_feed *heap;       /* may be NULL */
    struct probes *probes;
};

struct reader_thread *reader_thread_start(struct evlist *evlist, struct pipeline *pipeline,
                                          const struct reader_thread_options *options,
                                          struct error *err);
/* Ends the sampling if it has not ended. */
void reader_thread_free(struct reader_thread *reader);
DEFINE_AUTO(reader_thread);

/* Sampling also ends at this time, on CLOCK_MONOTONIC. */
void reader_thread_set_deadline(struct reader_thread *reader, int64_t deadline_ns);

/* Waits a moment for records, and exchanges `batch`, which it empties, for them in time order.
 * False if that batch is the last. */
bool reader_thread_take(struct reader_thread *reader, struct batch *batch);

/* After the last batch, the caller may borrow it to read the rings again. */
struct ring_reader *reader_thread_ring_reader(struct reader_thread *reader);

/* Has the reader thread read the kernel's counts at `first_ns`, which may be INT64_MAX, and every
 * `every_ns` after it, however late the caller is. */
void reader_thread_count_at(struct reader_thread *reader, int64_t first_ns, int64_t every_ns);

/* The counts as of that first time, or of now if it has not come. */
struct evlist_counts reader_thread_counts(struct reader_thread *reader);
