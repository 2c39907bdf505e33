#include "query/attributes.h"

#include "base/text.h"
#include "profile/folding.h"

enum { MOST_SLICES = 30 };

bool tally_by_cpu(struct tally *tally, const struct profile *profile, struct error *err)
{
    SCOPED(groups) groups = {BY_CPU};
    if (!groups_add(&groups, profile, err))
        return false;
    for (size_t i = 0; i < groups.rows.count; i++) {
        uint16_t cpu = groups.rows.items[i].key.cpu;
        tally_begin_group(tally, groups.rows.items[i].cost);
        tally_charge(tally, tally_intern(tally, (struct tally_row){{cpu}, cpu}), true);
    }
    return !tally->failed || fail_memory(err);
}

static void charge_values(struct tally *tally, const struct profile *profile, label_id set,
                          const char *key)
{
    bool has_key = false;
    for (; set; set = profile->labels.items[set].next) {
        const struct sample_label *label = &profile->labels.items[set];
        if (!text_equal(profile_text(profile, label->key), key))
            continue;
        struct tally_row like = {{id_pair(1, label->text), (uint64_t)label->number}, set};
        tally_charge(tally, tally_intern(tally, like), true);
        has_key = true;
    }
    if (!has_key)
        tally_charge(tally, tally_intern(tally, (struct tally_row){0}), true);
}

bool tally_by_label(struct tally *tally, const struct profile *profile, const char *key,
                    struct error *err)
{
    SCOPED(groups) groups = {BY_LABELS};
    if (!groups_add(&groups, profile, err))
        return false;
    for (size_t i = 0; i < groups.rows.count; i++) {
        tally_begin_group(tally, groups.rows.items[i].cost);
        charge_values(tally, profile, groups.rows.items[i].key.labels, key);
    }
    for (size_t i = 0; i < tally->rows.count; i++)
        tally->rows.items[i].self = tally->rows.items[i].total;
    return !tally->failed || fail_memory(err);
}

struct time_span {
    int64_t start_ns, end_ns;
};

/* What lies before the profile's start counts as its first moment. */
static struct time_span time_span_of(const struct samples *samples, size_t row)
{
    struct sample sample = samples_get(samples, row);
    int64_t start_ns = MIN(MAX(sample.time_ns, 0), INT64_MAX / 4);
    return (struct time_span){start_ns, start_ns + MIN(MAX(sample.duration_ns, 1), INT64_MAX / 4)};
}

static struct time_span shown_time_span(const struct profile *profile)
{
    struct time_span whole = {INT64_MAX, 0};
    for (size_t row = 0; row < profile->samples.rows; row++) {
        struct time_span own = time_span_of(&profile->samples, row);
        if (profile_shows_sample(profile, row))
            whole = (struct time_span){MIN(whole.start_ns, own.start_ns),
                                       MAX(whole.end_ns, own.end_ns)};
    }
    return whole;
}

int64_t time_slice_ns(const struct profile *profile)
{
    static const int64_t STEPS_MS[] = {1,     2,      5,      10,     20,      50,      100,
                                       200,   500,    1000,   2000,   5000,    10000,   30000,
                                       60000, 120000, 300000, 600000, 1800000, 3600000, 10800000};
    struct time_span whole = shown_time_span(profile);
    int64_t least_ns = MAX((whole.end_ns - whole.start_ns) / MOST_SLICES, whole.end_ns >> 31);
    const char *grain = profile_property(profile, PROPERTY_FACT, FACT_TIME_GRAIN);
    least_ns = MAX(least_ns, grain ? MIN(strtoll(grain, NULL, 10), INT64_MAX / 4) : 0);
    for (size_t i = 0; i < COUNT_OF(STEPS_MS); i++)
        if (STEPS_MS[i] * NS_PER_MS >= least_ns)
            return STEPS_MS[i] * NS_PER_MS;
    return (int64_t)align_up((uint64_t)least_ns, 43200 * NS_PER_SECOND);
}

static struct tally_row *slice_row(struct tally *tally, int64_t slice)
{
    return tally_intern(tally, (struct tally_row){{(uint64_t)slice}, (uint32_t)slice});
}

static void split_over_slices(struct tally *tally, struct time_span rest, struct cost cost,
                              int64_t slice_ns)
{
    while (rest.start_ns < rest.end_ns) {
        int64_t slice = rest.start_ns / slice_ns, end_ns = MIN((slice + 1) * slice_ns, rest.end_ns);
        struct cost part = {
            prorate(cost.weight, end_ns - rest.start_ns, rest.end_ns - rest.start_ns), cost.count};
        tally_begin_group(tally, part);
        tally_charge(tally, slice_row(tally, slice), true);
        cost = cost_less(cost, part);
        rest.start_ns = end_ns;
    }
}

bool tally_by_time(struct tally *tally, const struct profile *profile, int64_t slice_ns,
                   struct error *err)
{
    if (!profile->has_times)
        return fail(err, "--by time: this profile's samples have no times; choose another key");
    struct time_span whole = shown_time_span(profile);
    for (int64_t slice = whole.start_ns / slice_ns; slice * slice_ns < whole.end_ns; slice++)
        slice_row(tally, slice);
    for (size_t row = 0; row < profile->samples.rows; row++)
        if (profile_shows_sample(profile, row))
            split_over_slices(tally, time_span_of(&profile->samples, row),
                              sample_cost(&profile->samples, row), slice_ns);
    return !tally->failed || fail_memory(err);
}
