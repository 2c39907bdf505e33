/* A hash map from addresses to rules, which any number of threads read without a lock while one at
 * a time adds to it. Nothing is ever removed. All zeros is an empty map. */
#pragma once

#include <stdatomic.h>

#include "unwind/frame/unwind_row.h"
#include "unwind/short_rule.h"

union cached_rule {
    struct short_rule short_rule;
    const struct unwind_row *row;
    bool is_return_address;
};

struct rule_slot {
    _Atomic uint64_t key; /* 0 if the slot is empty; stored after `rule` */
    union cached_rule rule;
};
_Static_assert(sizeof(struct rule_slot) == 16, "four slots to a cache line");

/* Kept three quarters empty, so that a search nearly always ends at its first slot. */
struct rule_slots {
    struct rule_slots *outgrown; /* a reader may still be in them */
    size_t bits;
    struct rule_slot items[];
};

struct rule_map {
    struct rule_slots *_Atomic slots;
    size_t count;
};

void rule_map_fini(struct rule_map *map);

/* The key is new, and not 0. When memory runs out it stays absent. */
void rule_map_add(struct rule_map *map, uint64_t key, union cached_rule rule);

static inline size_t rule_slots_home(const struct rule_slots *slots, uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - slots->bits);
}

static inline size_t rule_slots_next(const struct rule_slots *slots, size_t position)
{
    return (position + 1) & (((size_t)1 << slots->bits) - 1);
}

/* NULL when the key is absent. */
static inline const union cached_rule *rule_map_find(const struct rule_map *map, uint64_t key)
{
    const struct rule_slots *slots = atomic_load_explicit(&map->slots, memory_order_acquire);
    if (!slots)
        return NULL;
    for (size_t i = rule_slots_home(slots, key);; i = rule_slots_next(slots, i)) {
        uint64_t found = atomic_load_explicit(&slots->items[i].key, memory_order_acquire);
        if (!found)
            return NULL;
        if (__builtin_expect(found == key, true))
            return &slots->items[i].rule;
    }
}
