#include "format/callgrind/costs.h"

#include "base/numbers.h"

struct adder {
    struct costs *costs;
    const struct profile *profile;
    const struct value_table *table;
    struct hash_index index;
    struct stack_steps steps;
    size_t *last_row; /* by function: the last row of the table that called it, plus one */
    int64_t *samples; /* by row of the table */
};

static void adder_fini(struct adder *adder)
{
    hash_index_fini(&adder->index);
    stack_steps_fini(&adder->steps);
    free(adder->last_row);
    free(adder->samples);
}

static struct cost *find_cost(struct adder *adder, struct cost cost)
{
    struct costs *costs = adder->costs;
    uint64_t hash = hash_mix(hash_mix(0, id_pair(cost.place.location, cost.place.frame)),
                             id_pair(cost.callee, cost.owner.process));
    for (struct hash_probe probe = hash_probe(&adder->index, hash); hash_probe_next(&probe);) {
        struct cost *known = &costs->rows.items[probe.id];
        if (known->place.location == cost.place.location &&
            known->place.frame == cost.place.frame && known->callee == cost.callee &&
            known->owner.process == cost.owner.process)
            return known;
    }
    cost.first_value = costs->values.count;
    size_t id = costs->rows.count;
    bool added = id < UINT32_MAX && vector_push(&costs->rows, cost) &&
                 vector_resize(&costs->values, cost.first_value + adder->table->columns.count) &&
                 hash_index_add(&adder->index, hash, (uint32_t)id);
    return added ? &costs->rows.items[id] : NULL;
}

static void add_values(const struct adder *adder, int64_t *to, size_t row)
{
    const int64_t *values = value_table_row(adder->table, row);
    for (size_t i = 0; i < adder->table->columns.count; i++)
        to[i] = add_saturating(to[i], MAX(values[i], 0));
}

/* Readers add up a function's calls for its total, so only the outermost call of a recursive
 * function in a stack bears the cost. */
static bool charge(struct adder *adder, struct cost key, size_t row)
{
    struct cost *cost = find_cost(adder, key);
    if (!cost)
        return false;
    cost->samples = add_saturating(cost->samples, adder->samples[row]);
    if (!key.callee || adder->last_row[key.callee] != row + 1)
        add_values(adder, &adder->costs->values.items[cost->first_value], row);
    adder->last_row[key.callee] = row + 1;
    return true;
}

static bool add_row(struct adder *adder, size_t row)
{
    uint64_t key = adder->table->rows.keys.items[row];
    if (!stack_steps_read(&adder->steps, adder->profile, pair_low(key)))
        return false;
    struct cost cost = {.owner.process = pair_high(key)};
    for (size_t i = adder->steps.rows.count; i--;) {
        struct stack_step step = adder->steps.rows.items[i];
        cost.callee = adder->profile->frames.items[step.frame].function;
        if (!charge(adder, cost, row))
            return false;
        cost = (struct cost){.owner.function = cost.callee, .place = step};
    }
    add_values(adder, adder->costs->totals.items, row);
    for (size_t i = 0; i < adder->table->columns.count; i++)
        adder->costs->negative_values += value_table_row(adder->table, row)[i] < 0;
    return charge(adder, cost, row);
}

static void count_samples(struct adder *adder)
{
    const struct samples *samples = &adder->profile->samples;
    for (size_t i = 0; i < samples->rows; i++) {
        process_id process = adder->profile->threads.items[samples->thread[i]].process;
        const struct map_entry *row =
            map_find(&adder->table->rows.numbers, id_pair(process, samples->stack[i]));
        if (row && profile_shows_sample(adder->profile, i))
            adder->samples[row->number] += samples->count[i];
    }
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left;
    const struct cost *b = right;
    int order = COMPARE(id_pair(a->owner.function, a->owner.process),
                        id_pair(b->owner.function, b->owner.process));
    return order ? order : COMPARE(a->first_value, b->first_value);
}

bool costs_init(struct costs *costs, const struct profile *profile, const struct value_table *table)
{
    SCOPED(adder) adder = {costs, profile, table};
    adder.last_row = array_new(profile->functions.count, sizeof *adder.last_row);
    adder.samples = array_new(table->rows.keys.count, sizeof *adder.samples);
    if (!adder.last_row || !adder.samples || !vector_resize(&costs->totals, table->columns.count))
        return false;
    count_samples(&adder);
    for (size_t row = 0; row < table->rows.keys.count; row++)
        if (!add_row(&adder, row))
            return false;
    vector_sort(&costs->rows, compare_costs);
    return true;
}

void costs_fini(struct costs *costs)
{
    vector_fini(&costs->rows);
    vector_fini(&costs->values);
    vector_fini(&costs->totals);
}
