/* Heap records on their way from the reader thread to the main one, in a batch's bytes. */
#pragma once

#include "preload/heap_protocol.h"
#include "record/linux/ring/batch.h"

/* What one ring held at one reading. The records follow it, and nothing in them can be trusted. */
struct heap_run {
    int64_t since_ns, until_ns; /* the records' times are taken to lie between these */
    struct heap_losses lost;    /* since the ring's last run */
    int32_t pid;                /* 0 for the probes, whose records name their processes */
    uint32_t size;
    /* The previous run had lost frees. They may be of blocks whose records came too late for that
     * run. */
    bool follows_lost_frees;
};

/* The losses that a ring's runs have reported so far. All zeros at first. */
struct reported_losses {
    struct heap_losses totals;
    bool had_frees; /* in the latest */
};

/* Begins a run that the caller appends records to. Gives its offset. */
uint32_t heap_run_begin(struct batch *batch);

/* Ends it at the batch's present time, or drops it if it has neither records nor losses. `lost` are
 * totals. Gives the size of its records. */
size_t heap_run_end(struct batch *batch, uint32_t offset, struct heap_run run,
                    struct reported_losses *reported);

static inline const struct heap_run *batch_heap_run(const struct batch *batch,
                                                    const struct batch_item *item)
{
    return (const void *)(batch->bytes.bytes + item->offset);
}

/* Whether a record of this size is whole within `room` bytes. */
static inline bool heap_record_fits(uint32_t size, uint64_t room)
{
    return size >= sizeof(struct heap_record) && size % sizeof(uint64_t) == 0 && size <= room;
}
