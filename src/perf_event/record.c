#include "perf_event/record.h"

#include "base/numbers.h"

enum {
    MMAP2_BUILD_ID_BYTES = 20,
    MISC_DROPPED_BY_FILTER = 1 << 15, /* in LOST_SAMPLES: the user asked for it, so it is no loss */
};

/* A cursor at a word that a sample has near its start, and any other record near its end. */
static struct cursor common_field(struct perf_record record, uint8_t in_sample, uint8_t in_trailer)
{
    struct cursor in = perf_record_body(record);
    if (record.type == PERF_RECORD_SAMPLE && in_sample)
        cursor_seek(&in, in_sample);
    else if (record.type != PERF_RECORD_SAMPLE && in_trailer && in_trailer <= cursor_left(&in))
        cursor_seek(&in, record.size - in_trailer);
    else
        cursor_fail(&in);
    return in;
}

/* Times stay positive, so that the difference of any two fits. perf writes -1 for "none". */
static int64_t read_time(struct cursor *in)
{
    uint64_t time_ns = cursor_u64(in);
    return time_ns <= INT64_MAX ? (int64_t)time_ns : 0;
}

int64_t perf_record_time(const struct perf_layout *layout, struct perf_record record)
{
    struct cursor in = common_field(record, layout->in_sample.time, layout->in_trailer.time);
    return read_time(&in);
}

uint64_t perf_record_id(const struct perf_layout *layout, struct perf_record record)
{
    struct cursor in = common_field(record, layout->in_sample.id, layout->in_trailer.id);
    return cursor_u64(&in);
}

static uint16_t record_cpu(const struct perf_layout *layout, struct perf_record record)
{
    struct cursor in = common_field(record, layout->in_sample.cpu, layout->in_trailer.cpu);
    uint32_t cpu = cursor_u32(&in);
    return in.failed ? CPU_UNKNOWN : (uint16_t)MIN(cpu, CPU_UNKNOWN);
}

static struct task read_task(struct cursor *in, int64_t time_ns)
{
    struct task task = {.time_ns = time_ns};
    task.pid = (int32_t)cursor_u32(in);
    task.tid = (int32_t)cursor_u32(in);
    return task;
}

static void read_identity(struct cursor *in, uint16_t misc, struct file_identity *identity)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u8(in);
        identity->build_id_size = MIN(size, MMAP2_BUILD_ID_BYTES);
        cursor_skip(in, 3);
        cursor_copy(in, identity->build_id, MMAP2_BUILD_ID_BYTES);
    } else {
        identity->major = cursor_u32(in);
        identity->minor = cursor_u32(in);
        identity->inode = cursor_u64(in);
        identity->generation = cursor_u64(in);
    }
}

static bool is_host_code(struct perf_record record)
{
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) &&
           !(record.misc & PERF_RECORD_MISC_MMAP_DATA) && mode != PERF_RECORD_MISC_GUEST_KERNEL &&
           mode != PERF_RECORD_MISC_GUEST_USER;
}

bool perf_record_mapping(const struct perf_layout *layout, struct perf_record record,
                         struct task *task, struct mmap_event *mapping)
{
    if (!is_host_code(record))
        return false;
    struct cursor in = perf_record_body(record);
    *task = read_task(&in, perf_record_time(layout, record));
    if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        task->pid = KERNEL_PID;
    *mapping = (struct mmap_event){.start = cursor_u64(&in)};
    uint64_t size = cursor_u64(&in);
    mapping->size = MIN(size, UINT64_MAX - mapping->start); /* old perfs end the kernel at 2^64 */
    mapping->file_offset = cursor_u64(&in);
    if (record.type == PERF_RECORD_MMAP2) {
        read_identity(&in, record.misc, &mapping->identity);
        cursor_skip(&in, 2 * sizeof(uint32_t)); /* prot, flags */
    }
    mapping->path = cursor_string(&in);
    return !in.failed;
}

static bool feed_mapping(struct pipeline *pipeline, const struct perf_layout *layout,
                         struct perf_record record)
{
    struct task task;
    struct mmap_event mapping;
    if (!perf_record_mapping(layout, record, &task, &mapping))
        return !is_host_code(record);
    if (mapping.size)
        pipeline_map(pipeline, task, &mapping);
    return true;
}

static bool feed_name(struct pipeline *pipeline, struct perf_record record, int64_t time_ns)
{
    struct cursor in = perf_record_body(record);
    struct task task = read_task(&in, time_ns);
    const char *name = cursor_string(&in);
    if (!in.failed)
        (record.misc & PERF_RECORD_MISC_COMM_EXEC ? pipeline_exec : pipeline_rename)(pipeline, task,
                                                                                     name);
    return !in.failed;
}

static bool feed_fork_or_exit(struct pipeline *pipeline, struct perf_record record, int64_t time_ns)
{
    struct cursor in = perf_record_body(record);
    struct task task = {.time_ns = time_ns, .pid = (int32_t)cursor_u32(&in)};
    int32_t parent_pid = (int32_t)cursor_u32(&in);
    task.tid = (int32_t)cursor_u32(&in);
    int32_t parent_tid = (int32_t)cursor_u32(&in);
    if (in.failed)
        return false;
    /* perf makes up a marked fork for each task that was already there. Such a process has its own
     * mappings, which follow with its name. */
    if (record.type == PERF_RECORD_EXIT)
        pipeline_exit(pipeline, task);
    else if (!(record.misc & PERF_RECORD_MISC_FORK_EXEC))
        pipeline_fork(pipeline, task, parent_pid, parent_tid);
    return true;
}

/* perf closes a file with each event's total of lost samples, as a LOST_SAMPLES without a time.
 * That repeats the LOST records, and adds only what was lost after the last of them. */
static bool feed_loss(struct perf_feed *feed, struct perf_record record, struct loss loss)
{
    struct cursor in = perf_record_body(record);
    cursor_skip(&in, record.type == PERF_RECORD_LOST ? sizeof(uint64_t) : 0); /* id */
    loss.count = cursor_u64(&in);
    if (record.type == PERF_RECORD_LOST) {
        feed->unclaimed_lost += loss.count;
    } else if (record.misc & MISC_DROPPED_BY_FILTER) {
        loss.count = 0;
    } else if (!loss.time_ns) {
        uint64_t repeated = MIN(loss.count, feed->unclaimed_lost);
        feed->unclaimed_lost -= repeated;
        loss.count -= repeated;
    }
    if (loss.count)
        pipeline_add_loss(feed->pipeline, loss);
    return !in.failed;
}

static bool feed_throttle(struct perf_feed *feed, struct perf_record record, uint16_t cpu)
{
    struct cursor in = perf_record_body(record);
    struct loss loss = {.time_ns = read_time(&in), .cpu = cpu, .kind = LOSS_THROTTLED};
    uint64_t id = cursor_u64(&in);
    if (in.failed)
        return false;
    struct map_entry *since = map_find(&feed->throttled_since, id);
    if (since) {
        struct loss ended = {.time_ns = (int64_t)since->number, .cpu = cpu, .kind = LOSS_THROTTLED};
        if (record.type == PERF_RECORD_UNTHROTTLE)
            ended.duration_ns = MAX(loss.time_ns - ended.time_ns, 0);
        pipeline_add_loss(feed->pipeline, ended);
        map_remove(&feed->throttled_since, id);
    }
    if (record.type == PERF_RECORD_UNTHROTTLE)
        return true;
    since = map_put(&feed->throttled_since, id);
    if (since)
        since->number = (uint64_t)loss.time_ns;
    else
        pipeline_add_loss(feed->pipeline, loss); /* without its length */
    return true;
}

bool perf_feed_record(struct perf_feed *feed, const struct perf_layout *layout,
                      struct perf_record record)
{
    int64_t time_ns = perf_record_time(layout, record);
    switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return feed_mapping(feed->pipeline, layout, record);
    case PERF_RECORD_COMM:
        return feed_name(feed->pipeline, record, time_ns);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return feed_fork_or_exit(feed->pipeline, record, time_ns);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        return feed_loss(feed, record,
                         (struct loss){.time_ns = time_ns, .cpu = record_cpu(layout, record)});
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return feed_throttle(feed, record, record_cpu(layout, record));
    default:
        return true;
    }
}

void perf_feed_finish(struct perf_feed *feed)
{
    for (struct map_entry *since = NULL; (since = map_next(&feed->throttled_since, since));)
        pipeline_add_loss(feed->pipeline, (struct loss){.time_ns = (int64_t)since->number,
                                                        .cpu = CPU_UNKNOWN,
                                                        .kind = LOSS_THROTTLED});
    perf_feed_fini(feed);
}

void perf_feed_fini(struct perf_feed *feed)
{
    map_fini(&feed->throttled_since);
}
