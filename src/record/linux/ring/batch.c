#include "record/linux/ring/batch.h"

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
    batch->items.count = batch->pinned_bytes = 0;
    batch->is_urgent = false;
}

static uint32_t batch_claim(struct batch *batch, size_t size)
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

void batch_add_item(struct batch *batch, struct batch_item item)
{
    batch->failed |= !vector_push(&batch->items, item);
}

/* Its path follows it. */
struct stored_mapping {
    struct task task;
    struct mmap_event mapping;
};

void batch_add_mapping(struct batch *batch, struct task task, const struct mmap_event *mapping)
{
    const struct stored_mapping stored = {task, *mapping};
    uint32_t offset = batch_append(batch, &stored, sizeof stored);
    batch_append(batch, mapping->path, strlen(mapping->path) + 1);
    batch_add_item(batch, (struct batch_item){task.time_ns, offset, .kind = ITEM_MAPPING});
}

struct mmap_event batch_mapping(const struct batch *batch, const struct batch_item *item,
                                struct task *task)
{
    const struct stored_mapping *stored = (const void *)(batch->bytes.bytes + item->offset);
    struct mmap_event mapping = stored->mapping;
    mapping.path = (const char *)(stored + 1);
    *task = stored->task;
    return mapping;
}

struct cpu_reading *batch_add_reading(struct batch *batch, size_t process_count)
{
    struct cpu_reading *reading;
    uint32_t offset =
        batch_claim(batch, sizeof *reading + process_count * sizeof *reading->processes);
    batch_add_item(batch, (struct batch_item){batch->until_ns, offset, .kind = ITEM_CPU_READING});
    return batch->failed ? NULL : memset(batch->bytes.bytes + offset, 0, sizeof *reading);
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

size_t batch_sort_side_band(struct batch *batch, size_t first)
{
    struct batch_item *items = batch->items.items;
    size_t end = first;
    while (end < batch->items.count &&
           (items[end].kind == ITEM_SIDE_BAND || items[end].kind == ITEM_LOST_SIDE_BAND))
        end++;
    if (end > first)
        array_sort(items + first, end - first, sizeof *items, compare_items);
    return end;
}

struct stack_memory batch_stack_memory(const struct batch *batch, const struct capture *capture)
{
    return (struct stack_memory){
        .bytes = capture->pin ? ring_pin_bytes(capture->pin) : batch->bytes.bytes,
        .segments = (const void *)(batch->bytes.bytes + capture->segments_offset),
        .segment_count = capture->segment_count,
    };
}
