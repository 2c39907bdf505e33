#include "pipeline/perf_feed.h"

#include "base/numbers.h"

/* perf closes a file with each event's total of lost samples, as a LOST_SAMPLES without a time.
 * That repeats the LOST records, and adds only what was lost after the last of them. */
static void feed_loss(struct perf_feed *feed, const struct perf_side_band *told)
{
    struct loss loss = {.time_ns = told->task.time_ns, .count = told->lost, .cpu = told->cpu};
    if (told->type == PERF_RECORD_LOST) {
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
static void feed_throttle(struct perf_feed *feed, bool ends, const struct perf_side_band *told)
{
    struct map_entry *since = map_find(&feed->throttled_since, told->id);
    if (since) {
        add_throttling(feed, (int64_t)since->number, ends ? told->task.time_ns : 0, told->cpu);
        map_remove(&feed->throttled_since, told->id);
    }
    if (ends)
        return;
    since = map_put(&feed->throttled_since, told->id);
    if (since)
        since->number = (uint64_t)told->task.time_ns;
    else
        add_throttling(feed, told->task.time_ns, 0, told->cpu);
}

void perf_feed_record(struct perf_feed *feed, const struct perf_side_band *told)
{
    if (told->mapping.size)
        pipeline_map(feed->pipeline, told->task, &told->mapping);
    else if (told->is_exec)
        pipeline_exec(feed->pipeline, told->task, told->name);
    else if (told->name)
        pipeline_rename(feed->pipeline, told->task, told->name);
    else if (told->type == PERF_RECORD_FORK && !told->is_synthetic) /* its own mappings follow */
        pipeline_fork(feed->pipeline, told->task, told->parent_pid, told->parent_tid);
    else if (told->type == PERF_RECORD_EXIT)
        pipeline_exit(feed->pipeline, told->task);
    else if (told->lost)
        feed_loss(feed, told);
    else if (told->type == PERF_RECORD_THROTTLE || told->type == PERF_RECORD_UNTHROTTLE)
        feed_throttle(feed, told->type == PERF_RECORD_UNTHROTTLE, told);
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
