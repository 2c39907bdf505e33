/* Takes records out of the rings. Nothing here may be slow: the kernel does not wait. */
#pragma once

#include "pipeline/pipeline.h"
#include "record/linux/events/evlist.h"
#include "record/linux/ring/batch.h"

struct ring_reader;

/* Both are borrowed. Of the pipeline, only pipeline_hold_file() is used. */
struct ring_reader *ring_reader_new(const struct evlist *evlist, struct pipeline *pipeline,
                                    struct error *err);
void ring_reader_free(struct ring_reader *ring_reader);
DEFINE_AUTO(ring_reader);

/* Adds the records up to the present moment to `batch`, the side-band ones first. What caused a
 * record was in its ring before that record got its time, so a sample never comes in an earlier
 * batch than its mapping. */
void ring_reader_read(struct ring_reader *ring_reader, struct batch *batch);

/* Call the first when the batch goes to the other thread, and the second when that is done with the
 * stacks that the batch pins. */
void ring_reader_hand_over(struct ring_reader *ring_reader);
void ring_reader_take_back(struct ring_reader *ring_reader);

/* Adds that side-band records may have been missed, so that processes are read from /proc again. */
void ring_reader_gap(struct ring_reader *ring_reader, struct batch *batch);

/* Adds the losses that the kernel had no later record to report with. */
void ring_reader_last_losses(struct ring_reader *ring_reader, struct batch *batch,
                             const struct evlist_counts *counts);
