#include "unwind/rule_cache.h"

#include "unwind/table_private.h"

enum { LARGEST_SHORT_FRAME = (1 << 24) - 1, FEWEST_SLOT_BITS = 6 };

void rule_cache_fini(struct rule_cache *cache)
{
    free(cache->slots);
    map_fini(&cache->rows);
    arena_fini(&cache->arena);
}

static const struct unwind_row *work_out(struct rule_cache *cache, uint64_t key,
                                         struct unwind_counters *counters)
{
    counters->rule_misses++;
    table_row_at(cache->table, key >> 1, key & 1, &cache->latest);
    return &cache->latest;
}

const struct unwind_row *rule_cache_row(struct rule_cache *cache, uint64_t key,
                                        struct unwind_counters *counters)
{
    const struct unwind_row *row = map_pointer(&cache->rows, key);
    if (row) {
        counters->rule_hits++;
        return row;
    }
    row = work_out(cache, key, counters);
    void *copy = arena_alloc(&cache->arena, row_size(row));
    struct map_entry *entry = copy ? map_put(&cache->rows, key) : NULL;
    if (entry)
        entry->pointer = memcpy(copy, row, row_size(row));
    return row;
}

/* 0 for a rule that is no slot within reach. */
static uint16_t depth_of(struct value_rule rule)
{
    bool fits = rule.kind == VALUE_AT_OFFSET && rule.offset < 0 && rule.offset >= -UINT16_MAX;
    return fits ? -rule.offset : 0;
}

static struct short_rule shorten(const struct machine *machine, const struct unwind_row *row)
{
    const struct short_rule too_long = {.kind = SHORT_NEEDS_ROW};
    if (row->planted || row->guessed)
        return too_long;
    if (row->kind == ROW_OUTERMOST)
        return (struct short_rule){.kind = SHORT_OUTERMOST};
    struct value_rule base = row->frame_address;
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

static bool make_room(struct rule_cache *cache)
{
    size_t size = cache->slots ? (size_t)1 << cache->slot_bits : 0;
    if (cache->slots_used < size / 4)
        return true;
    unsigned bits = size ? cache->slot_bits + 1 : FEWEST_SLOT_BITS;
    struct rule_slot *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < size; i++)
        if (cache->slots[i].key)
            *rule_slot_of(slots, bits, cache->slots[i].key) = cache->slots[i];
    free(cache->slots);
    cache->slots = slots;
    cache->slot_bits = bits;
    return true;
}

struct short_rule rule_cache_add_short(struct rule_cache *cache, uint64_t key,
                                       struct unwind_counters *counters)
{
    struct short_rule rule = shorten(cache->table->machine, work_out(cache, key, counters));
    if (key && make_room(cache)) {
        *rule_slot_of(cache->slots, cache->slot_bits, key) = (struct rule_slot){key, rule};
        cache->slots_used++;
    }
    return rule;
}
