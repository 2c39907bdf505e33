/* Each address's rule is worked out once, under its table's lock, and kept with the table: most of
 * them in eight bytes. A rule that is known is found without a lock. */
#pragma once

#include "unwind/table_private.h"
#include "unwind/walk.h"

/* A return address has a rule of its own, apart from that of the instruction that it points to. */
static inline uint64_t rule_key(uint64_t elf_addr, bool is_return)
{
    return elf_addr << 1 | is_return;
}

/* In a key, it asks for what the instructions say in place of a table's rule. */
#define RULE_KEY_INFERRED (UINT64_C(1) << 63)

/* The row is the table's, or else `spare`. */
const struct unwind_row *rule_cache_row(struct unwind_table *table, uint64_t key,
                                        struct unwind_row *spare, struct unwind_counters *counters);

/* Whether a function can return to the address: a call precedes it, or it is a signal trampoline
 * or the entry of a fiber. */
bool rule_cache_is_return_address(struct unwind_table *table, uint64_t elf_addr);

struct short_rule rule_cache_add_short(struct unwind_table *table, uint64_t key,
                                       struct unwind_counters *counters);

static inline struct short_rule rule_cache_short(struct unwind_table *table, uint64_t key,
                                                 struct unwind_counters *counters)
{
    const union cached_rule *known = rule_map_find(&table->short_rules, key);
    return __builtin_expect(known != NULL, true) ? known->short_rule
                                                 : rule_cache_add_short(table, key, counters);
}
