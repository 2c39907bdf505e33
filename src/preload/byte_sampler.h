/*
 * Poisson sampling of allocated bytes. Each thread counts bytes down to its next sample, over gaps
 * that are exponentially distributed. So a block's chance depends on nothing but its size, whatever
 * the pattern of allocations around it.
 */
#pragma once

#include "preload/block_marks.h"
#include "preload/channel.h"

/* It is 0 in a new thread. */
extern __attribute__((visibility("hidden"))) __thread uint64_t bytes_until_sample;

/* If it is false, call sampler_note_allocation() once the block is there. */
ALWAYS_INLINE bool sampler_passes(size_t size)
{
    if (__builtin_expect(size >= bytes_until_sample, false))
        return false;
    bytes_until_sample -= size + 1;
    return true;
}

/* `block` is NULL if the allocation failed. `caller` is the address that the hook returns to. */
void sampler_note_allocation(void *block, size_t size, const void *caller);
void sampler_note_mapping(void *start, size_t size, const void *caller);

/* Memory must be reported before it is given back, since another thread may get it at once. So
 * these two take their place in the ring first, and sampler_end_release() says whether it happened.
 * They may give NULL. The first is for a block that is marked. */
struct heap_record *sampler_begin_free(void *block);
struct heap_record *sampler_begin_unmapping(void *start, size_t size);
void sampler_end_release(struct heap_record *record, bool has_happened);

void sampler_restart_in_child(void);
