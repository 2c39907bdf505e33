#include "pipeline/perf_feed.h"

#include "base/numbers.h"

/* perf closes a file with each event's total of lost samples, as a LOST_SAMPLES without a time.
 * That repeats the LOST records, and adds only what was lost after the last of them. */
static void feed_loss(struct perf_feed *feed, uint32_t type, const struct perf_side_band *told)
{
    struct loss loss = {.time_ns = told->task.time_ns, .count = told->lost, .cpu = told->cpu};
    if (type == PERF_RECORD_LOST) {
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

bool perf_feed_record(struct perf_feed *feed, const struct perf_layout *layout,
                      struct perf_record record)
{
    struct perf_side_band told;
    if (!perf_record_side_band(layout, record, &told))
        return false;
    if (told.mapping.size)
        pipeline_map(feed->pipeline, told.task, &told.mapping);
    else if (told.name && record.misc & PERF_RECORD_MISC_COMM_EXEC)
        pipeline_exec(feed->pipeline, told.task, told.name);
    else if (told.name)
        pipeline_rename(feed->pipeline, told.task, told.name);
    /* perf synthesizes a marked fork for each task that was already there. Such a process has its
     * own mappings, which follow with its name. */
    else if (record.type == PERF_RECORD_FORK && !(record.misc & PERF_RECORD_MISC_FORK_EXEC))
        pipeline_fork(feed->pipeline, told.task, told.parent_pid, told.parent_tid);
    else if (record.type == PERF_RECORD_EXIT)
        pipeline_exit(feed->pipeline, told.task);
    else if (told.lost)
        feed_loss(feed, record.type, &told);
    else if (record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE)
        feed_throttle(feed, record.type == PERF_RECORD_UNTHROTTLE, &told);
    return true;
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
