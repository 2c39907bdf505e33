#include "record/linux/batch.h"

#include "base/numbers.h"

#define KEPT_BYTES (8 * MIB)

void batch_fini(struct batch *batch)
{
    buffer_fini(&batch->bytes);
    vector_fini(&batch->items);
    *batch = (struct batch){0};
}

void batch_clear(struct batch *batch)
{
    if (batch->bytes.capacity > KEPT_BYTES && batch->bytes.size < batch->bytes.capacity / 64)
        batch_fini(batch);
    buffer_clear(&batch->bytes);
    batch->items.count = 0;
}

static int compare_items(const void *left, const void *right)
{
    const struct batch_item *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->offset, b->offset);
}

void batch_sort(struct batch *batch)
{
    vector_sort(&batch->items, compare_items);
}

struct stack_memory batch_stack_memory(const struct batch *batch, const struct batch_stack *stack)
{
    return (struct stack_memory){
        .start = stack->address,
        .bytes = batch->bytes.bytes + stack->offset,
        .size = stack->size,
        .holes = (const void *)(batch->bytes.bytes + stack->holes_offset),
        .hole_count = stack->hole_count,
    };
}
