#include "pipeline/perf_feed.h"

#include "base/numbers.h"

/* perf closes a file with each event's total of lost samples, as a LOST_SAMPLES without a time.
 * That repeats the LOST records, and adds only what was lost after the last of them. */
static void feed_loss(struct perf_feed *feed, const struct perf_side_band *record)
{
    struct loss loss = {.time_ns = record->task.time_ns, .count = record->lost, .cpu = record->cpu};
    if (record->type == PERF_RECORD_LOST) {
        feed->unclaimed_lost += loss.count;
    } else if (!loss.time_ns) {
        uint64_t repeated = MIN(loss.count, feed->unclaimed_lost);
        feed->unclaimed_lost -= repeated;
        loss.count -= repeated;
    }
    if (loss.count)
        pipeline_add_loss(feed->pipeline, loss);
}

static void add_throttling(struct perf_feed *feed, int64_t since_ns, int64_t until_ns, uint16_t cpu)
{
    pipeline_add_loss(feed->pipeline, (struct loss){since_ns, MAX(until_ns - since_ns, 0),
                                                    .cpu = cpu, .kind = LOSS_THROTTLED});
}

/* Throttling whose end is not known gets no duration. */
static void feed_throttle(struct perf_feed *feed, bool ends, const struct perf_side_band *record)
{
    struct map_entry *since = map_find(&feed->throttled_since, record->id);
    if (since) {
        add_throttling(feed, (int64_t)since->number, ends ? record->task.time_ns : 0, record->cpu);
        map_remove(&feed->throttled_since, record->id);
    }
    if (ends)
        return;
    since = map_put(&feed->throttled_since, record->id);
    if (since)
        since->number = (uint64_t)record->task.time_ns;
    else
        add_throttling(feed, record->task.time_ns, 0, record->cpu);
}

void perf_feed_record(struct perf_feed *feed, const struct perf_side_band *record)
{
    if (record->mapping.size)
        pipeline_map(feed->pipeline, record->task, &record->mapping);
    else if (record->is_exec)
        pipeline_exec(feed->pipeline, record->task, record->name);
    else if (record->name)
        pipeline_rename(feed->pipeline, record->task, record->name);
    else if (record->type == PERF_RECORD_FORK &&
             !record->is_synthetic) /* its own mappings follow */
        pipeline_fork(feed->pipeline, record->task, record->parent_pid, record->parent_tid);
    else if (record->type == PERF_RECORD_EXIT)
        pipeline_exit(feed->pipeline, record->task);
    else if (record->lost)
        feed_loss(feed, record);
    else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
        feed_throttle(feed, record->type == PERF_RECORD_UNTHROTTLE, record);
}

void perf_feed_finish(struct perf_feed *feed)
{
    for (struct map_entry *since = NULL; (since = map_next(&feed->throttled_since, since));)
        add_throttling(feed, (int64_t)since->number, 0, CPU_UNKNOWN);
    perf_feed_fini(feed);
}

void perf_feed_fini(struct perf_feed *feed)
{
    map_fini(&feed->throttled_since);
}
