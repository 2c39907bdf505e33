/* Off-CPU time of a target's threads: by BPF where that is allowed, and else by polling /proc. */
#pragma once

#include "record/linux/capture/capture_unwind.h"
#include "record/linux/offcpu/duty_cycle.h"
#include "record/linux/probes/span_tracker.h"
#include "record/linux/ring/ring_reader.h"
#include "record/linux/target/attach.h"
#include "record/linux/target/known_processes.h"
#include "record/linux/target/not_sampled.h"
#include "record/recording.h"

/* Below, NULL stands for a recording without waits, and does nothing. */
struct offcpu;

/* Before the target's sampling begins, since this takes a while and may change how samples
 * are taken. The evlist is borrowed. */
struct offcpu *offcpu_new(struct evlist *evlist, struct error *err);
void offcpu_free(struct offcpu *offcpu);

/* Adds their event. All is borrowed, and `not_sampled` and `spans` may be NULL. */
bool offcpu_begin(struct offcpu *offcpu, struct recording *recording,
                  struct known_processes *known_processes, struct not_sampled *not_sampled,
                  struct span_tracker *spans, const struct target *target, struct error *err);

/* How often offcpu_tick() wants to be called; 0 for no more often than usual. */
int64_t offcpu_tick_ns(const struct offcpu *offcpu);

/* For the reader thread; or NULL. */
struct duty_cycle *offcpu_duty_cycle(struct offcpu *offcpu);

/* The demux passes these on, in time order. */
void offcpu_take_item(struct offcpu *offcpu, const struct capture_source *captures,
                      const struct batch_item *item);
void offcpu_note_fork(struct offcpu *offcpu, struct task child);
void offcpu_note_exit(struct offcpu *offcpu, struct task task);
void offcpu_weigh_sample(struct offcpu *offcpu, const struct batch_item *item,
                         struct raw_sample *sample);

/* After each batch but the last: enters long waits so far. */
bool offcpu_tick(struct offcpu *offcpu, int64_t until_ns, struct error *err);

/* At the end of an interval: enters all waiting before `until_ns`, and metadata on it. `later`
 * holds the items from then on that have left the rings. */
bool offcpu_end_interval(struct offcpu *offcpu, const struct batch *later, int64_t until_ns,
                         struct error *err);

/* The same after the last batch, when nothing else uses `ring_reader` any more. */
bool offcpu_finish(struct offcpu *offcpu, struct ring_reader *ring_reader, int64_t until_ns,
                   struct error *err);
