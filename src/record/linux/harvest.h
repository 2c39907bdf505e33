/* Takes records out of the rings. Nothing here may be slow: the kernel does not wait. */
#pragma once

#include "record/linux/batch.h"
#include "record/linux/sampler.h"

struct harvest;

/* Both are borrowed. Of the trace, only trace_hold_file() is used. */
struct harvest *harvest_new(const struct sampler *sampler, struct trace *trace, struct error *err);
void harvest_free(struct harvest *harvest);
DEFINE_AUTO(harvest);

/* Adds the records up to the present moment to `batch`, the side-band ones first. What caused a
 * record was in its ring before that record got its time, so a sample never comes in an earlier
 * batch than its mapping. */
void harvest_rings(struct harvest *harvest, struct batch *batch);

/* The batch so far goes to the other thread, which is later done with the stacks that it lends. */
void harvest_hand_over(struct harvest *harvest);
void harvest_take_back(struct harvest *harvest);

/* Adds that task records may have been missed, so that processes are looked up again. */
void harvest_gap(struct harvest *harvest, struct batch *batch);

/* Adds the losses that the kernel had no later record to report with. */
void harvest_last_losses(struct harvest *harvest, struct batch *batch,
                         const struct sampler_counts *counts);
