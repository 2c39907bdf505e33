#include "record/linux/event_weights.h"

#include "base/numbers.h"
#include "record/linux/events/event_parse.h"

static double periods_in(const struct batch *batch, size_t evsel, const struct perf_layout *layout,
                         struct perf_sample *scratch)
{
    double sum = 0;
    for (size_t i = 0; i < batch->items.count; i++) {
        const struct batch_item *item = &batch->items.items[i];
        if (item->kind != ITEM_SAMPLE_RECORD || item->evsel != evsel)
            continue;
        struct perf_record record = batch_record(batch, item);
        if (record.type == PERF_RECORD_SAMPLE &&
            perf_sample_decode(scratch, layout, arch_of_host(), record))
            sum += (double)scratch->sample.weight * MAX(item->capture.summary.periods, 1);
    }
    return sum;
}

void event_weights_begin_batch(struct event_weights *weights, const struct batch *batch,
                               struct perf_sample *scratch)
{
    for (size_t i = 0; i < weights->evlist->evsel_count; i++) {
        const struct evsel *evsel = &weights->evlist->evsels[i];
        struct evsel_weights *own = &weights->evsels[i];
        double unassigned = MAX((double)evsel->counted - (double)own->total, 0);
        own->fraction = 0;
        own->scale =
            evlist_weighs_by_count(weights->evlist, i)
                ? MIN(share_of(unassigned, periods_in(batch, i, &evsel->layout, scratch)), 1)
                : MAX(evsel->scale, 1);
    }
}

/* Behind a filter, the raw bytes are a struct due_count. */
void event_weights_weigh(struct event_weights *weights, const struct batch_item *item,
                         struct perf_sample *decoded)
{
    struct evsel_weights *own = &weights->evsels[item->evsel];
    struct raw_sample *sample = &decoded->sample;
    if (cursor_left(&decoded->raw))
        sample->weight = (int64_t)cursor_u64(&decoded->raw);
    int64_t unsampled = (int64_t)cursor_u64(&decoded->raw);
    sample->weight *= MAX(item->capture.summary.periods, 1);
    if (own->scale != 1) {
        own->fraction += (double)sample->weight * own->scale;
        sample->weight = (int64_t)own->fraction;
        own->fraction -= (double)sample->weight;
    }
    if (unsampled > 0)
        pipeline_add_not_sampled(weights->pipeline, sample->task, sample->event, unsampled);
    own->total = add_saturating(own->total, add_saturating(sample->weight, unsampled));
    own->latest = sample->task;
}

void event_weights_reconcile(struct event_weights *weights, const struct evlist_counts *totals,
                             struct task end)
{
    for (size_t i = 0; i < weights->evlist->evsel_count; i++) {
        const struct evsel_weights *own = &weights->evsels[i];
        int64_t rest = (int64_t)totals->evsels[i].events - own->total;
        struct task task =
            own->latest.pid ? (struct task){end.time_ns, own->latest.pid, own->latest.tid} : end;
        if (rest > 0 && !event_is_clock(&weights->evlist->evsels[i].attr))
            pipeline_add_not_sampled(weights->pipeline, task, (event_id)(weights->first_event + i),
                                     rest);
    }
}
