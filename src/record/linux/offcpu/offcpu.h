/* The time that a target's threads spend off the CPU, by the best means that is allowed. */
#pragma once

#include "record/linux/not_sampled.h"
#include "record/linux/offcpu/duty_cycle.h"
#include "record/linux/ring/ring_reader.h"
#include "record/linux/target/attach.h"
#include "record/linux/target/known_processes.h"

#define WAITING_EVENT "waiting"

/* Below, NULL stands for a recording without waits, and does nothing. */
struct waits;

/* Before the target's sampling begins, since this takes a while and may change how samples
 * are taken. The sampler is borrowed. */
struct waits *waits_new(struct sampler *sampler, struct error *err);
void waits_free(struct waits *waits);

/* Adds their event. All is borrowed, and `not_sampled` may be NULL. */
bool waits_begin(struct waits *waits, struct recording *recording,
                 struct known_processes *known_processes, struct not_sampled *not_sampled,
                 const struct target *target, struct error *err);

/* How often waits_tick() wants to be called; 0 for no more often than usual. */
int64_t waits_tick_ns(const struct waits *waits);

/* For the draining thread; or NULL. */
struct clock_duty *waits_clock_duty(struct waits *waits);

/* The demux passes these on, in time order. */
void waits_take_item(struct waits *waits, const struct batch *batch, const struct batch_item *item);
void waits_note_fork(struct waits *waits, struct trace_task child);
void waits_note_exit(struct waits *waits, struct trace_task task);
void waits_weigh_sample(struct waits *waits, const struct batch_item *item,
                        struct trace_sample *sample);

/* After each batch but the last: enters long waits so far. */
bool waits_tick(struct waits *waits, int64_t until_ns, struct error *err);

/* At the end of an interval: enters all waiting before `until_ns`, and metadata on it. `later`
 * holds the items from then on that have left the rings. */
bool waits_close(struct waits *waits, const struct batch *later, int64_t until_ns,
                 struct error *err);

/* The same after the last batch, when nothing else uses `ring_reader` any more. */
bool waits_finish(struct waits *waits, struct ring_reader *ring_reader, int64_t until_ns,
                  struct error *err);
