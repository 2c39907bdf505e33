/*
 * What must be done about the target's tasks at once, and so on the thread that reads the rings.
 *
 * - At a context switch between a thread and its child, the kernel swaps their cloned perf contexts
 *   rather than stop and start the events. A short child then exits with its parent's part of a
 *   period, and the parent is undersampled. One event that is not inherited prevents the swap. It
 *   also makes each switch slower, so a thread gets one only once a child of its has exited.
 * - The kernel ends the events of a thread that runs a setuid program. With privilege they are
 *   opened again, and the mappings that were missed meanwhile are read from /proc.
 * - The CPU clocks of the processes are read, for not_sampled.h.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "record/linux/ring/batch.h"
#include "record/linux/target/attach.h"

/* Below, NULL does nothing. Without memory or descriptors, a task goes untracked. */
struct task_tracker;

/* For a command or for running processes, whose CPU time counts from now. The evlist and the
 * pipeline are borrowed; of the pipeline, only pipeline_hold_file() is used. */
struct task_tracker *task_tracker_new(struct evlist *evlist, struct pipeline *pipeline,
                                      const struct target *target, struct error *err);
void task_tracker_free(struct task_tracker *tracker);
DEFINE_AUTO(task_tracker);

/* Acts on the items from `first` on, which one pass over the rings has added. */
void task_tracker_update(struct task_tracker *tracker, struct batch *batch, size_t first,
                         bool is_last);
