#include "analysis/span_summary.h"

#include "base/numbers.h"
#include "profile/latency.h"
#include "query/stacks.h"

void span_summary_fini(struct span_summary *summary)
{
    vector_fini(&summary->rows);
    vector_fini(&summary->singles);
}

static int longest_first(const void *left, const void *right)
{
    const struct sample *a = &((const struct single_span *)left)->sample;
    const struct sample *b = &((const struct single_span *)right)->sample;
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                            : COMPARE(a->time_ns, b->time_ns);
}

static int by_name(const void *left, const void *right)
{
    const struct single_span *a = left, *b = right;
    return a->name != b->name ? COMPARE(a->name, b->name) : longest_first(left, right);
}

static int largest_first(const void *left, const void *right)
{
    const struct span_row *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->name, b->name);
}

/* By nearest rank: the length that at most `longer` of the finished ones exceed. */
static int64_t percentile_ns(const struct single_span *span, const struct single_span *end,
                             uint64_t longer)
{
    for (uint64_t seen = 0; span < end; span++)
        if (!span->is_unfinished && (seen += span->sample.count) > longer)
            return span->sample.duration_ns;
    return 0;
}

static struct span_row sum_up(const struct single_span *first, const struct single_span *end)
{
    struct span_row row = {first->name};
    for (const struct single_span *span = first; span < end; span++) {
        row.count += span->sample.count;
        row.unfinished += span->is_unfinished ? span->sample.count : 0;
        row.weight = add_saturating(row.weight, span->is_unfinished ? 0 : span->sample.weight);
    }
    uint64_t finished = row.count - row.unfinished;
    row.p50_ns = percentile_ns(first, end, finished / 2);
    row.p99_ns = percentile_ns(first, end, finished / 100);
    row.max_ns = percentile_ns(first, end, 0);
    return row;
}

static bool add_singles(struct span_summary *summary, const struct profile *profile)
{
    event_id event = profile_find_event(profile, EVENT_SPANS);
    for (size_t row = 0; row < profile->samples.rows; row++) {
        if (profile->samples.event[row] != event)
            continue;
        struct sample sample = samples_get(&profile->samples, row);
        const struct single_span span = {stack_function(profile, sample.stack),
                                         labels_find(profile, sample.labels, KEY_UNFINISHED),
                                         sample};
        if (!vector_push(&summary->singles, span))
            return false;
    }
    return true;
}

bool span_summary_init(struct span_summary *summary, const struct profile *profile,
                       struct error *err)
{
    if (!add_singles(summary, profile))
        return fail_memory(err);
    vector_sort(&summary->singles, by_name);
    const struct single_span *spans = summary->singles.items;
    for (size_t first = 0, end = 0; first < summary->singles.count; first = end) {
        while (end < summary->singles.count && spans[end].name == spans[first].name)
            end++;
        if (!vector_push(&summary->rows, sum_up(spans + first, spans + end)))
            return fail_memory(err);
    }
    vector_sort(&summary->rows, largest_first);
    vector_sort(&summary->singles, longest_first);
    return true;
}
