/* Each address's rule is worked out once, and kept with its table: most of them in eight bytes. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "unwind/row.h"
#include "unwind/walk.h"

enum short_kind {
    SHORT_FROM_SP,
    SHORT_FROM_FP,
    SHORT_OUTERMOST,
    SHORT_NEEDS_ROW,
};

/* A rule that needs only the stack pointer and the frame pointer. */
struct short_rule {
    uint32_t kind : 8;
    uint32_t frame_offset : 24; /* from the register to the frame address */
    uint16_t return_depth;      /* of the slot, below the frame address */
    uint16_t fp_depth;          /* 0 if the frame pointer is unchanged */
};
_Static_assert(sizeof(struct short_rule) == sizeof(uint64_t), "a short rule is a map's value");

struct rule_cache {
    struct unwind_table *table;
    struct map short_rules;
    struct map rows; /* only those that the full evaluator has asked for */
    struct arena arena;
    struct unwind_row latest; /* serves when memory runs out */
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

static inline struct short_rule rule_cache_short(struct rule_cache *cache, uint64_t key,
                                                 struct unwind_counters *counters)
{
    const struct map_entry *entry = map_find(&cache->short_rules, key);
    if (__builtin_expect(!entry, 0))
        return rule_cache_add_short(cache, key, counters);
    struct short_rule rule;
    __builtin_memcpy(&rule, &entry->number, sizeof rule);
    counters->rule_hits += rule.kind != SHORT_NEEDS_ROW; /* which is counted with its row */
    return rule;
}
