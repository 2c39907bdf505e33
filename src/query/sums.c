#include "query/sums.h"

#include "base/numbers.h"

/* Most stacks have one owner, whose row is found without hashing. */
struct row_finder {
    uint32_t *first_row; /* by stack, plus one */
    struct hash_index others;
};

static void row_finder_fini(struct row_finder *finder)
{
    free(finder->first_row);
    hash_index_fini(&finder->others);
}

static struct stack_sum *add_row(struct stack_sums *sums, stack_id stack, uint32_t owner)
{
    if (!vector_push(&sums->rows, (struct stack_sum){.stack = stack, .owner = owner}))
        return NULL;
    return &sums->rows.items[sums->rows.count - 1];
}

static struct stack_sum *find_row(struct stack_sums *sums, struct row_finder *finder,
                                  stack_id stack, uint32_t owner)
{
    uint32_t next = (uint32_t)sums->rows.count;
    uint32_t first = finder->first_row[stack];
    if (!first) {
        finder->first_row[stack] = next + 1;
        return add_row(sums, stack, owner);
    }
    if (sums->rows.items[first - 1].owner == owner)
        return &sums->rows.items[first - 1];

    uint64_t hash = hash_mix(0, id_pair(stack, owner));
    for (struct hash_probe probe = hash_probe(&finder->others, hash); hash_probe_next(&probe);) {
        struct stack_sum *row = &sums->rows.items[probe.id];
        if (row->stack == stack && row->owner == owner)
            return row;
    }
    return hash_index_add(&finder->others, hash, next) ? add_row(sums, stack, owner) : NULL;
}

bool stack_sums_init(struct stack_sums *sums, const struct profile *profile, enum sum_key key,
                     struct error *err)
{
    SCOPED(row_finder) finder = {.first_row = array_new(profile->stacks.count, sizeof(uint32_t))};
    if (!finder.first_row)
        return fail_memory(err);
    const struct samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->rows; i++) {
        if (!profile_shows_sample(profile, i))
            continue;
        uint32_t owner = sum_owner(profile, key, samples->thread[i]);
        struct stack_sum *row = find_row(sums, &finder, samples->stack[i], owner);
        if (!row)
            return fail_memory(err);
        row->weight = add_saturating(row->weight, samples->weight[i]);
        row->count += samples->count[i];
        sums->weight = add_saturating(sums->weight, samples->weight[i]);
        sums->count += samples->count[i];
    }
    return true;
}

void stack_sums_fini(struct stack_sums *sums)
{
    vector_fini(&sums->rows);
}

bool stack_steps_read(struct stack_steps *steps, const struct profile *profile, stack_id stack)
{
    steps->rows.count = 0;
    for (; stack; stack = profile->stacks.items[stack].caller) {
        location_id location = profile->stacks.items[stack].location;
        frame_id frame = profile->locations.items[location].frame;
        for (; frame; frame = profile->frames.items[frame].outer)
            if (!vector_push(&steps->rows, (struct stack_step){location, frame}))
                return false;
    }
    return true;
}

void stack_steps_fini(struct stack_steps *steps)
{
    vector_fini(&steps->rows);
}
