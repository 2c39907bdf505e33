#include "record/linux/heap/heap_run.h"

uint32_t heap_run_begin(struct batch *batch)
{
    return batch_append(batch, &(struct heap_run){0}, sizeof(struct heap_run));
}

size_t heap_run_end(struct batch *batch, uint32_t offset, struct heap_run run,
                    struct reported_losses *reported)
{
    const struct heap_losses all = run.lost, earlier = reported->totals;
    run.lost = (struct heap_losses){all.samples - earlier.samples, all.bytes - earlier.bytes,
                                    all.frees - earlier.frees};
    run.follows_lost_frees = reported->had_frees;
    *reported = (struct reported_losses){all, run.lost.frees != 0};
    if (batch->failed)
        return 0;
    run.until_ns = batch->until_ns;
    run.size = (uint32_t)(batch->bytes.size - offset - sizeof run);
    memcpy(batch->bytes.bytes + offset, &run, sizeof run);
    if (run.size || run.lost.samples || run.lost.bytes || run.lost.frees)
        batch_add_item(batch, (struct batch_item){run.since_ns, offset, .kind = ITEM_HEAP_RUN});
    else
        batch->bytes.size = offset;
    return run.size;
}
