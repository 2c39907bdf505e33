#include "record/linux/heap/live_blocks.h"

#include <string.h>

#include "base/bsearch.h"
#include "base/numbers.h"

static void resize(struct live_blocks *live, int64_t more_bytes)
{
    if (live->has_ended)
        return;
    live->bytes = add_saturating(live->bytes, more_bytes);
    row_writer_resize(live->writer, more_bytes);
}

static void release(struct live_blocks *live, struct live_block part, bool is_temporary)
{
    row_writer_release(live->writer, part.cohort, part.holding, is_temporary);
    resize(live, -part.holding.bytes);
}

static void give_up(struct live_blocks *live, struct live_block block)
{
    live->writer->profile->failure = PROFILE_NO_MEMORY;
    row_writer_release(live->writer, block.cohort, block.holding, false);
}

void live_blocks_add(struct live_blocks *live, uint64_t address, struct live_block block)
{
    AUTO_FREE struct live_block *kept = malloc(sizeof *kept);
    struct map_entry *entry = kept ? map_put(&live->blocks, address) : NULL;
    if (!entry) {
        give_up(live, block);
        return;
    }
    *kept = block;
    entry->pointer = TAKE(kept);
    resize(live, block.holding.bytes);
}

void live_blocks_free(struct live_blocks *live, uint64_t address, bool is_temporary)
{
    AUTO_FREE struct live_block *block = map_pointer(&live->blocks, address);
    if (!block)
        return;
    map_remove(&live->blocks, address);
    release(live, *block, is_temporary);
}

static uint64_t end_of(const struct live_mapping *mapping)
{
    return mapping->start + (uint64_t)mapping->block.holding.bytes;
}

static size_t first_ending_after(const struct live_blocks *live, uint64_t address)
{
    return COUNT_LEADING(i, live->mappings.count, end_of(&live->mappings.items[i]) <= address);
}

static bool insert_mapping(struct live_blocks *live, struct live_mapping mapping)
{
    return vector_insert(&live->mappings, first_ending_after(live, mapping.start), mapping);
}

void live_blocks_add_mapping(struct live_blocks *live, uint64_t start, struct live_block block)
{
    if (insert_mapping(live, (struct live_mapping){start, block}))
        resize(live, block.holding.bytes);
    else
        give_up(live, block);
}

/* Makes two of a mapping that lies on both sides of the address. One of them is the object. */
static void split_at(struct live_blocks *live, uint64_t address, bool is_lower_the_object)
{
    size_t place = first_ending_after(live, address);
    if (place == live->mappings.count || live->mappings.items[place].start >= address ||
        !vector_reserve(&live->mappings, live->mappings.count + 1))
        return;
    struct live_mapping *lower = &live->mappings.items[place];
    const struct holding upper = {(int64_t)(end_of(lower) - address),
                                  is_lower_the_object ? 0 : lower->block.holding.objects, 1};
    lower->block.holding.bytes -= upper.bytes;
    lower->block.holding.objects -= upper.objects;
    row_writer_release(live->writer, lower->block.cohort, (struct holding){.samples = -1}, false);
    insert_mapping(live, (struct live_mapping){address, {lower->block.cohort, upper}});
}

void live_blocks_unmap(struct live_blocks *live, uint64_t start, uint64_t size)
{
    uint64_t end = start + MIN(align_up(size, (uint64_t)getpagesize()), UINT64_MAX - start);
    split_at(live, start, true);
    split_at(live, end, false);
    size_t first = first_ending_after(live, start), past = first;
    struct live_mapping *mappings = live->mappings.items;
    while (past < live->mappings.count && mappings[past].start < end)
        release(live, mappings[past++].block, false);
    vector_remove(&live->mappings, first, past - first);
}

static void empty(struct live_blocks *live,
                  void (*let_go)(struct live_blocks *live, struct live_block block))
{
    for (struct map_entry *entry = NULL; (entry = map_next(&live->blocks, entry));) {
        let_go(live, *(struct live_block *)entry->pointer);
        free(entry->pointer);
    }
    for (size_t i = 0; i < live->mappings.count; i++)
        let_go(live, live->mappings.items[i].block);
    map_fini(&live->blocks);
    vector_fini(&live->mappings);
}

static void free_block(struct live_blocks *live, struct live_block block)
{
    release(live, block, false);
}

static void forget_block(struct live_blocks *live, struct live_block block)
{
    (void)live;
    row_writer_forget(block.cohort, block.holding);
}

void live_blocks_free_all(struct live_blocks *live)
{
    empty(live, free_block);
}

void live_blocks_end(struct live_blocks *live)
{
    resize(live, -live->bytes);
    live->has_ended = true;
}

void live_blocks_fini(struct live_blocks *live)
{
    empty(live, forget_block);
}
