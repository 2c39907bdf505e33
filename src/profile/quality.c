#include "profile/quality.h"

#include "base/numbers.h"
#include "base/quantity.h"

void walk_counts_add(struct walk_counts *counts, enum walk_end end, bool guessed, uint64_t samples)
{
    counts->samples += samples;
    counts->ends[walk_end_if_known(end)] += samples;
    counts->guessed += guessed ? samples : 0;
}

static struct quantity share(const struct walk_counts *counts, uint64_t part)
{
    return quantity_share((double)part, (double)walk_counts_whole(counts));
}

void walk_counts_describe(const struct walk_counts *counts, struct buffer *text)
{
    const uint64_t *ends = counts->ends;
    if (ends[WALK_UNKNOWN] && ends[WALK_UNKNOWN] == walk_counts_whole(counts)) {
        buffer_put_text(text, "not known whether they are whole");
    } else {
        buffer_printf(
            text, "%s complete, %s truncated, %s broken", share(counts, ends[WALK_COMPLETE]).text,
            share(counts, ends[WALK_TRUNCATED]).text, share(counts, ends[WALK_BROKEN]).text);
        if (ends[WALK_UNKNOWN])
            buffer_printf(text, ", %s unknown", share(counts, ends[WALK_UNKNOWN]).text);
    }
    if (counts->guessed)
        buffer_printf(text, "; %s with guessed frames", share(counts, counts->guessed).text);
    if (ends[WALK_KERNEL_ONLY])
        buffer_printf(text, "; %s kernel only",
                      quantity_count((int64_t)ends[WALK_KERNEL_ONLY]).text);
}

struct loss_totals profile_loss_totals(const struct profile *profile)
{
    int64_t lost = 0;
    int64_t throttled_ns = 0;
    for (size_t i = 0; i < profile->losses.count; i++) {
        const struct loss *loss = &profile->losses.items[i];
        lost = add_saturating(lost, (int64_t)MIN(loss->count, INT64_MAX));
        if (loss->kind == LOSS_THROTTLED)
            throttled_ns = add_saturating(throttled_ns, loss->duration_ns);
    }
    return (struct loss_totals){(uint64_t)lost, throttled_ns};
}

const struct module *profile_first_missing_module(const struct profile *profile)
{
    for (size_t id = 1; id < profile->modules.count; id++)
        if (module_is_missing(&profile->modules.items[id]))
            return &profile->modules.items[id];
    return NULL;
}
