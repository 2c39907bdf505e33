/* Which blocks were sampled: a bit for every 8 bytes of the address space, in leaves that are
 * mapped on demand. It needs no lock, and free() reads only two words of it. */
#pragma once

#include <stdint.h>

#include "preload/machine_code.h"

enum { MARK_SHIFT = 3, LEAF_SHIFT = 28, LEAF_COUNT = 1 << (48 - LEAF_SHIFT) };

extern __attribute__((visibility("hidden"))) uint64_t *mark_leaves[LEAF_COUNT];

ALWAYS_INLINE uint64_t **mark_leaf(const void *block)
{
    return &mark_leaves[((uintptr_t)block >> LEAF_SHIFT) % LEAF_COUNT];
}

ALWAYS_INLINE uintptr_t mark_index(const void *block)
{
    return (uintptr_t)block % (1 << LEAF_SHIFT) >> MARK_SHIFT;
}

ALWAYS_INLINE bool is_marked(const void *block)
{
    const uint64_t *leaf = __atomic_load_n(mark_leaf(block), __ATOMIC_RELAXED);
    uintptr_t index = mark_index(block);
    return leaf && __atomic_load_n(&leaf[index / 64], __ATOMIC_RELAXED) >> index % 64 & 1;
}

/* False when memory runs out. */
bool mark_block(const void *block);
/* For one that is marked. */
void unmark_block(const void *block);
