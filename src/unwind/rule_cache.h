/* Each address's rule is worked out once, and kept with its table: most of them in eight bytes. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "unwind/unwind_row.h"
#include "unwind/walk.h"

/* Key 0 marks an empty slot, so that address always needs its row. */
struct rule_slot {
    uint64_t key;
    struct short_rule rule;
};
_Static_assert(sizeof(struct rule_slot) == 16, "four slots to a cache line");

enum { RULE_PLACES = 1024, STACK_ALIGNMENT = 16 };

struct rule_cache {
    struct unwind_table *table;
    /* Not a map: a table that is kept three quarters empty nearly always hits at its first slot. */
    struct rule_slot *slots;
    unsigned slot_bits;
    size_t slots_used;
    struct map rows; /* only those that the full evaluator has asked for */
    struct arena arena;
    struct unwind_row latest;               /* serves when memory runs out */
    struct rule_slot by_place[RULE_PLACES]; /* see rule_cache_short_at() */
};

void rule_cache_fini(struct rule_cache *cache);

/* A return address has a rule of its own, apart from that of the instruction that it points to. */
static inline uint64_t rule_key(uint64_t elf_addr, bool is_return)
{
    return elf_addr << 1 | is_return;
}

/* The row is borrowed until the next call. */
const struct unwind_row *rule_cache_row(struct rule_cache *cache, uint64_t key,
                                        struct unwind_counters *counters);

struct short_rule rule_cache_add_short(struct rule_cache *cache, uint64_t key,
                                       struct unwind_counters *counters);

/* The key's slot, or the empty one where it belongs. */
static inline struct rule_slot *rule_slot_of(struct rule_slot *slots, unsigned bits, uint64_t key)
{
    size_t position = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
    while (__builtin_expect(slots[position].key != key, 0) && slots[position].key)
        position = (position + 1) & (((size_t)1 << bits) - 1);
    return &slots[position];
}

static inline struct short_rule rule_cache_short(struct rule_cache *cache, uint64_t key,
                                                 struct unwind_counters *counters)
{
    const struct rule_slot *slot =
        cache->slots ? rule_slot_of(cache->slots, cache->slot_bits, key) : NULL;
    if (__builtin_expect(!slot || slot->key != key, 0))
        return rule_cache_add_short(cache, key, counters);
    counters->rule_hits += slot->rule.kind != SHORT_NEEDS_ROW; /* which is counted with its row */
    return slot->rule;
}

/* The last frame that had this stack pointer, or one that shares its slot. */
static inline struct rule_slot *rule_cache_place(struct rule_cache *cache, uint64_t sp)
{
    return &cache->by_place[sp / STACK_ALIGNMENT % RULE_PLACES];
}

/* rule_cache_short() for a frame whose stack pointer is `sp`. The last frame at that place was most
 * likely the same call, and its rule can be had before the key has come from the stack: so the
 * processor runs ahead, and waits for the words of many frames at once. */
static inline struct short_rule rule_cache_short_at(struct rule_cache *cache, uint64_t key,
                                                    uint64_t sp, struct unwind_counters *counters)
{
    struct rule_slot *last = rule_cache_place(cache, sp);
    if (__builtin_expect(last->key != key, 0)) {
        *last = (struct rule_slot){key, rule_cache_short(cache, key, counters)};
        return last->rule;
    }
    counters->rule_hits += last->rule.kind != SHORT_NEEDS_ROW;
    return last->rule;
}
