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

static void read_mapping(struct perf_side_band *out, struct perf_record record, struct cursor *in)
{
    struct mmap_event *mapping = &out->mapping;
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (record.misc & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    out->task = read_task(in, out->task.time_ns);
    if (mode == PERF_RECORD_MISC_KERNEL)
        out->task.pid = KERNEL_PID;
    mapping->start = cursor_u64(in);
    uint64_t size = cursor_u64(in);
    mapping->size = MIN(size, UINT64_MAX - mapping->start); /* old perfs end the kernel at 2^64 */
    mapping->file_offset = cursor_u64(in);
    if (record.type == PERF_RECORD_MMAP2) {
        read_identity(in, record.misc, &mapping->identity);
        cursor_skip(in, 2 * sizeof(uint32_t)); /* prot, flags */
    }
    mapping->path = cursor_string(in);
}

static void read_fork_or_exit(struct perf_side_band *out, struct cursor *in)
{
    out->task.pid = (int32_t)cursor_u32(in);
    out->parent_pid = (int32_t)cursor_u32(in);
    out->task.tid = (int32_t)cursor_u32(in);
    out->parent_tid = (int32_t)cursor_u32(in);
}

bool perf_record_side_band(const struct perf_layout *layout, struct perf_record record,
                           struct perf_side_band *out)
{
    struct cursor in = perf_record_body(record);
    *out = (struct perf_side_band){record.type, .task.time_ns = perf_record_time(layout, record),
                                   .cpu = record_cpu(layout, record)};
    switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mapping(out, record, &in);
        break;
    case PERF_RECORD_COMM:
        out->task = read_task(&in, out->task.time_ns);
        out->name = cursor_string(&in);
        out->is_exec = record.misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_fork_or_exit(out, &in);
        out->is_synthetic = record.misc & PERF_RECORD_MISC_FORK_EXEC;
        break;
    case PERF_RECORD_LOST:
        out->id = cursor_u64(&in);
        out->lost = cursor_u64(&in);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        out->lost = cursor_u64(&in);
        out->lost = record.misc & MISC_DROPPED_BY_FILTER ? 0 : out->lost;
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        out->task.time_ns = read_time(&in);
        out->id = cursor_u64(&in);
        break;
    default:
        break;
    }
    return !in.failed;
}
