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
    batch->items.count = batch->lent_bytes = 0;
}

uint32_t batch_claim(struct batch *batch, size_t size)
{
    size_t offset = batch->bytes.size, padded = align_up(size, sizeof(uint64_t));
    if (padded && !buffer_reserve(&batch->bytes, padded))
        batch->failed = true;
    else
        batch->bytes.size += padded;
    return (uint32_t)offset;
}

uint32_t batch_append(struct batch *batch, const void *bytes, size_t size)
{
    uint32_t offset = batch_claim(batch, size);
    if (size && !batch->failed)
        memcpy(batch->bytes.bytes + offset, bytes, size);
    return offset;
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
        .bytes = stack->loan ? loan_bytes(stack->loan) : batch->bytes.bytes,
        .size = stack->size,
        .runs = (const void *)(batch->bytes.bytes + stack->runs_offset),
        .run_count = stack->run_count,
    };
}
