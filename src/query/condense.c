#include "query/condense.h"

#include "base/numbers.h"

static bool can_join(const struct profile *profile, size_t a, size_t b)
{
    const struct samples *samples = &profile->samples;
    const struct thread *threads = profile->threads.items;
    return threads[samples->thread[a]].process == threads[samples->thread[b]].process &&
           samples->event[a] == samples->event[b] &&
           samples->status[a].end == samples->status[b].end &&
           samples->status[a].state == samples->status[b].state &&
           samples_labels(samples, a) == samples_labels(samples, b) &&
           samples->count[a] <= UINT32_MAX - samples->count[b];
}

/* A row is compared with its stack's latest only: that needs no hashing, and catches most. */
bool profile_condense(struct profile *profile, struct error *err)
{
    struct samples *samples = &profile->samples;
    AUTO_FREE uint32_t *latest_plus_one = array_new(profile->stacks.count, sizeof(uint32_t));
    if (!latest_plus_one)
        return fail_memory(err);
    size_t kept = 0;
    for (size_t row = 0; row < samples->rows; row++) {
        uint32_t *latest = &latest_plus_one[samples->stack[row]];
        if (*latest && can_join(profile, *latest - 1, row)) {
            samples->weight[*latest - 1] =
                add_saturating(samples->weight[*latest - 1], samples->weight[row]);
            samples->count[*latest - 1] += samples->count[row];
        } else {
            samples_copy_row(samples, kept++, row);
            *latest = (uint32_t)kept;
        }
    }
    samples_truncate(samples, kept);
    return true;
}
