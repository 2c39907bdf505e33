#include "preload/block_marks.h"

enum { LEAF_BYTES = (1 << (LEAF_SHIFT - MARK_SHIFT)) / 8 };

uint64_t *mark_leaves[LEAF_COUNT];

static uint64_t *require_leaf(const void *block)
{
    uint64_t *leaf = __atomic_load_n(mark_leaf(block), __ATOMIC_RELAXED);
    uint64_t *fresh = leaf ? NULL : map_zeros(LEAF_BYTES);
    if (!fresh)
        return leaf;
    if (__atomic_compare_exchange_n(mark_leaf(block), &leaf, fresh, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        return fresh;
    SYSTEM_CALL(munmap, (long)fresh, LEAF_BYTES);
    return leaf;
}

bool mark_block(const void *block)
{
    uint64_t *leaf = require_leaf(block);
    uintptr_t index = mark_index(block);
    if (leaf)
        __atomic_fetch_or(&leaf[index / 64], UINT64_C(1) << index % 64, __ATOMIC_RELAXED);
    return leaf;
}

void unmark_block(const void *block)
{
    uintptr_t index = mark_index(block);
    __atomic_fetch_and(&require_leaf(block)[index / 64], ~(UINT64_C(1) << index % 64),
                       __ATOMIC_RELAXED);
}
