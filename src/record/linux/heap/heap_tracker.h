/* Takes heap records into a profile, on the pipeline's thread, in time order with all else. */
#pragma once

#include "os/procfs.h"
#include "pipeline/pipeline.h"
#include "record/linux/heap/heap_run.h"

/* For the functions that the demux calls, NULL does nothing. Failures stick in the profile. */
struct heap_tracker;

/* All are borrowed. `rules` is the table that the library walks by, or NULL. It adds the heap's
 * events to the profile. */
struct heap_tracker *heap_tracker_new(struct pipeline *pipeline, struct profile *profile,
                                      struct rule_bucket *rules, int64_t start_ns,
                                      struct error *err);
void heap_tracker_free(struct heap_tracker *tracker);
DEFINE_AUTO(heap_tracker);

/* A process that is there from the start, and whether probes are on its allocator. */
void heap_tracker_add_process(struct heap_tracker *tracker, int32_t pid, const char *name,
                              bool is_probed);

/* The run is borrowed until heap_tracker_advance() has reached its end. */
void heap_tracker_add_run(struct heap_tracker *tracker, const struct heap_run *run);
/* Takes the records before this time. */
void heap_tracker_advance(struct heap_tracker *tracker, int64_t time_ns);

/* Of processes, not threads. */
void heap_tracker_note_fork(struct heap_tracker *tracker, struct task child, int32_t parent_pid);
void heap_tracker_note_exec(struct heap_tracker *tracker, struct task task, const char *name);
void heap_tracker_note_exit(struct heap_tracker *tracker, struct task task);

/* What an interval lacks. The first two list programs, each as " NAME,". */
struct heap_gaps {
    struct buffer untraced, bypassed;
    uint64_t untraced_count, lost_samples, lost_frees;
    uint64_t longest_period; /* of any sample so far, in earlier intervals too */
};

/* Writes the interval's last rows, and carries over what is live unless it `is_last`. The answer is
 * borrowed until the next interval. */
struct heap_gaps *heap_tracker_end_interval(struct heap_tracker *tracker, int64_t end_ns,
                                            bool is_last);
/* See row_writer_begin_interval(). */
void heap_tracker_begin_interval(struct heap_tracker *tracker, struct profile *next);

/* Those that have not exited. */
struct id_list heap_tracker_list_processes(const struct heap_tracker *tracker);
