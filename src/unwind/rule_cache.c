#include "unwind/rule_cache.h"

enum { LARGEST_SHORT_FRAME = (1 << 24) - 1 };

static void work_out(struct unwind_table *table, uint64_t key, struct unwind_row *row,
                     struct unwind_counters *counters)
{
    counters->rule_misses++;
    if (key & RULE_KEY_INFERRED)
        table_inferred_row_at(table, (key & ~RULE_KEY_INFERRED) >> 1, key & 1, row);
    else
        table_row_at(table, key >> 1, key & 1, row);
}

static void keep_row(struct unwind_table *table, uint64_t key, const struct unwind_row *row)
{
    void *copy = key ? arena_alloc(&table->row_arena, row_size(row)) : NULL;
    if (copy)
        rule_map_add(&table->rows, key,
                     (union cached_rule){.row = memcpy(copy, row, row_size(row))});
}

static const struct unwind_row *add_row(struct unwind_table *table, uint64_t key,
                                        struct unwind_row *row, struct unwind_counters *counters)
{
    LOCK_TABLE(table);
    const union cached_rule *added_meanwhile = rule_map_find(&table->rows, key);
    if (added_meanwhile)
        return added_meanwhile->row;
    work_out(table, key, row, counters);
    keep_row(table, key, row);
    return row;
}

const struct unwind_row *rule_cache_row(struct unwind_table *table, uint64_t key,
                                        struct unwind_row *spare, struct unwind_counters *counters)
{
    const union cached_rule *known = rule_map_find(&table->rows, key);
    return known ? known->row : add_row(table, key, spare, counters);
}

bool unwind_table_is_outermost(struct unwind_table *table, uint64_t return_elf_addr)
{
    struct unwind_counters uncounted = {0};
    struct unwind_row spare;
    uint64_t key = rule_key(return_elf_addr, true);
    return table->machine && rule_cache_row(table, key, &spare, &uncounted)->kind == ROW_OUTERMOST;
}

bool rule_cache_is_return_address(struct unwind_table *table, uint64_t elf_addr)
{
    uint64_t key = rule_key(elf_addr, true);
    const union cached_rule *known = rule_map_find(&table->return_addresses, key);
    if (known)
        return known->is_return_address;
    struct unwind_counters uncounted = {0};
    struct unwind_row spare;
    bool is_one = table->machine->call_before(&table->source, elf_addr).is_call;
    if (!is_one) {
        const struct unwind_row *row = rule_cache_row(table, key, &spare, &uncounted);
        is_one = row->planted && row->kind != ROW_NONE;
    }
    LOCK_TABLE(table);
    if (!rule_map_find(&table->return_addresses, key))
        rule_map_add(&table->return_addresses, key,
                     (union cached_rule){.is_return_address = is_one});
    return is_one;
}

/* 0 for a rule that is no slot within reach. */
static uint16_t depth_of(struct value_rule rule)
{
    bool fits = rule.kind == VALUE_AT_OFFSET && rule.offset < 0 && rule.offset >= -UINT16_MAX;
    return fits ? -rule.offset : 0;
}

/* A guess stays with the full evaluator: neither the fast path nor the walk in the kernel checks
 * for a call, or marks a frame. */
static struct short_rule shorten(const struct machine *machine, const struct unwind_row *row)
{
    const struct short_rule too_long = {.kind = SHORT_NEEDS_ROW};
    if (row->planted || row->guessed)
        return too_long;
    if (row->kind == ROW_OUTERMOST)
        return (struct short_rule){.kind = SHORT_OUTERMOST};
    struct value_rule base = row->cfa;
    if (row->kind != ROW_CALL || base.kind != VALUE_REGISTER_PLUS_OFFSET ||
        (base.source != machine->sp && base.source != machine->fp) ||
        (uint64_t)base.offset > LARGEST_SHORT_FRAME || row_get(row, machine->sp).kind != VALUE_SAME)
        return too_long;
    struct value_rule fp = row_get(row, machine->fp);
    struct short_rule rule = {base.source == machine->sp ? SHORT_FROM_SP : SHORT_FROM_FP,
                              base.offset, depth_of(row_get(row, row->return_register)),
                              depth_of(fp)};
    if (rule.kind == SHORT_FROM_SP && !machine->call_pushes &&
        row->return_register == machine->link && row_get(row, machine->link).kind == VALUE_SAME)
        rule.kind = SHORT_IN_LINK;
    bool has_return = rule.return_depth || rule.kind == SHORT_IN_LINK;
    return has_return && (rule.fp_depth || fp.kind == VALUE_SAME) ? rule : too_long;
}

struct short_rule rule_cache_add_short(struct unwind_table *table, uint64_t key,
                                       struct unwind_counters *counters)
{
    LOCK_TABLE(table);
    const union cached_rule *added_meanwhile = rule_map_find(&table->short_rules, key);
    if (added_meanwhile)
        return added_meanwhile->short_rule;
    struct unwind_row row;
    const union cached_rule *known = rule_map_find(&table->rows, key);
    if (!known)
        work_out(table, key, &row, counters);
    struct short_rule rule = shorten(table->machine, known ? known->row : &row);
    if (!known && rule.kind == SHORT_NEEDS_ROW)
        keep_row(table, key, &row);
    if (key)
        rule_map_add(&table->short_rules, key, (union cached_rule){rule});
    return rule;
}
