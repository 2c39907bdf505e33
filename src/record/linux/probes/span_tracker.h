/*
 * Pairs the hits of probes and marks into spans, and knows what labels a thread has at present.
 *
 * A call ends at the first way out that has the stack pointer and return address of its entry. So
 * recursion, tail calls and fibers need no stack of their own here. One that an exception or
 * longjmp has left shows when its thread is seen further out, and is entered as unfinished.
 */
#pragma once

#include "base/word_list.h"
#include "record/linux/bpf/probe_event.h"
#include "record/recording.h"

/* Call all of these in time order. Below, NULL tracks nothing. */
struct span_tracker;

/* Adds their event. `names` go by the cookies' `span`. All is borrowed. NULL without memory. */
struct span_tracker *span_tracker_new(struct recording *recording, struct pipeline *pipeline,
                                      struct word_list names);
void span_tracker_free(struct span_tracker *tracker);

void span_tracker_take(struct span_tracker *tracker, const struct probe_hit *hit);
/* A thread has ended, or has become another program. */
void span_tracker_note_exit(struct span_tracker *tracker, struct task task);

/* After each batch, and before a profile is closed. */
void span_tracker_flush(struct span_tracker *tracker);
/* Adds the spans that are still open, as unfinished: at the end, and where hits may be lost. */
void span_tracker_finish(struct span_tracker *tracker, int64_t end_ns);

enum { MOST_OWN_LABELS = 32 };

/* The set of a sample: at most so many labels of its own, and its thread's. `regs` may be NULL. */
label_id span_tracker_labels(struct span_tracker *tracker, struct profile *profile,
                             struct task task, const struct unwind_regs *regs,
                             const struct sample_label *own, size_t own_count);
