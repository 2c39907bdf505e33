/* Takes batches of live records into a trace. */
#pragma once

#include "record/linux/batch.h"
#include "record/linux/not_sampled.h"
#include "record/linux/sampler.h"
#include "record/linux/waits/waits.h"

struct intake;

/* All are borrowed, and `waits` and `not_sampled` may be NULL. Samples become the profile's event
 * `event`. */
struct intake *intake_new(const struct sampler *sampler, struct trace *trace, event_id event,
                          struct waits *waits, struct not_sampled *not_sampled, struct error *err);
void intake_free(struct intake *intake);
DEFINE_AUTO(intake);

struct census *intake_census(struct intake *intake);

/* A process that is running already. Call it once its records have begun to flow. */
void intake_add_process(struct intake *intake, pid_t pid);

/* Until it calls exec, this process runs Cairn's own code, and its samples are left out. */
void intake_await_exec(struct intake *intake, pid_t pid);

bool intake_batch(struct intake *intake, const struct batch *batch, struct error *err);

/* After the last batch. */
void intake_finish(struct intake *intake);

/* How many forks, names, mappings and exits never arrived. */
uint64_t intake_lost_task_records(const struct intake *intake);

/* Whether the mappings of some running process were kept from this user. */
bool intake_was_denied(const struct intake *intake);

/* One whose exec made the kernel end the events that followed it; or 0. */
pid_t intake_detached_process(const struct intake *intake);
