#include "record/linux/harvest.h"

#include <limits.h>

#include "base/clock.h"
#include "record/linux/pieces.h"
#include "trace/perf_sample.h"

/* While the reader is this far behind, samples are dropped; task records have room beyond. */
#define BATCH_BYTES_FOR_SAMPLES (192 * MIB)
#define BATCH_BYTES (256 * MIB)

enum { LONGEST_TASK_RECORD = PATH_MAX + 256 };

/* The start of a fork, exit or name: enough to tell it from any but its own repeat. */
struct task_key {
    struct perf_event_header header;
    uint64_t words[2];
};

struct harvest {
    const struct sampler *sampler;
    struct trace *trace;
    struct sampler_counts reported; /* by the kernel's LOST records */
    VECTOR(struct task_key) latest; /* for each CPU */
    VECTOR(struct loan) loans;      /* for each CPU's ring of samples */

    /* Of the ring that is being read. */
    struct batch *batch;
    uint16_t cpu;
    struct pieces pieces;
    uint8_t scratch[LONGEST_PERF_RECORD];
};

struct harvest *harvest_new(const struct sampler *sampler, struct trace *trace, struct error *err)
{
    const struct rings *rings = &sampler->rings;
    AUTO(harvest) *harvest = calloc(1, sizeof *harvest);
    if (!harvest || !vector_resize(&harvest->latest, rings->cpus.count) ||
        !vector_resize(&harvest->loans, rings->cpus.count))
        return as_null(fail_memory(err));
    for (size_t i = 0; i < rings->cpus.count; i++)
        harvest->loans.items[i].ring = &rings->cpus.items[i].samples;
    harvest->sampler = sampler;
    harvest->trace = trace;
    return TAKE(harvest);
}

static void for_each_loan(struct harvest *harvest, void (*act)(struct loan *))
{
    for (size_t i = 0; i < harvest->loans.count; i++)
        act(&harvest->loans.items[i]);
}

void harvest_free(struct harvest *harvest)
{
    if (!harvest)
        return;
    for_each_loan(harvest, loan_fini);
    vector_fini(&harvest->loans);
    vector_fini(&harvest->latest);
    pieces_fini(&harvest->pieces);
    free(harvest);
}

void harvest_hand_over(struct harvest *harvest)
{
    for_each_loan(harvest, loan_hand_over);
}

void harvest_take_back(struct harvest *harvest)
{
    for_each_loan(harvest, loan_return);
}

static void add_item(struct harvest *harvest, struct batch_item item)
{
    item.cpu = harvest->cpu;
    batch_add_item(harvest->batch, item);
}

static void add_loss(struct harvest *harvest, enum item_kind kind, uint64_t count)
{
    add_item(harvest,
             (struct batch_item){.time_ns = harvest->batch->until_ns, .kind = kind, .lost = count});
}

static uint64_t count_lost(struct perf_record record, uint64_t *reported)
{
    struct cursor in = perf_record_body(record);
    cursor_skip(&in, sizeof(uint64_t)); /* id */
    uint64_t count = cursor_u64(&in);
    *reported += count;
    return count;
}

static void add_record(struct harvest *harvest, const struct perf_layout *layout,
                       struct perf_record record, struct batch_item item)
{
    struct perf_shrink shrink = perf_record_plan_shrink(layout, record);
    item.offset = batch_claim(harvest->batch, shrink.size);
    if (harvest->batch->failed)
        return;
    perf_record_shrink(harvest->batch->bytes.bytes + item.offset, record, shrink);
    add_item(harvest, item);
}

/* A thread that two events watch has each of its records twice, one after the other. */
static bool is_repeat(struct task_key *latest, struct perf_record record)
{
    struct task_key key = {0};
    memcpy(&key, record.bytes, MIN(record.size, sizeof key));
    bool same = memcmp(&key, latest, sizeof key) == 0;
    *latest = key;
    return same && record.type != PERF_RECORD_MMAP2;
}

static void hold_file(struct harvest *harvest, struct perf_record record)
{
    struct trace_task task;
    struct trace_mapping mapping;
    if (perf_record_mapping(&harvest->sampler->task_layout, record, &task, &mapping))
        trace_hold_file(harvest->trace, task.pid, &mapping);
}

static void read_task_ring(struct harvest *harvest, const struct ring *ring,
                           struct task_key *latest)
{
    const struct perf_layout *layout = &harvest->sampler->task_layout;
    uint64_t position = ring_tail(ring), lost = 0;
    for (uint64_t head = ring_head(ring); position < head;) {
        struct perf_record record = ring_record(ring, position, harvest->scratch);
        struct batch_item item = {perf_record_time(layout, record), .kind = ITEM_TASK_RECORD};
        if (item.time_ns > harvest->batch->until_ns)
            break;
        position += record.size;
        if (record.type == PERF_RECORD_LOST) {
            lost += count_lost(record, &harvest->reported.lost_task_records);
        } else if (harvest->batch->bytes.size > BATCH_BYTES) {
            lost++;
        } else if (!harvest->sampler->may_repeat || !is_repeat(latest, record)) {
            hold_file(harvest, record);
            add_record(harvest, layout, record, item);
        }
    }
    /* The kernel tells of a loss only with its next record, which may never come. */
    bool was_full = ring_head(ring) - ring_tail(ring) + LONGEST_TASK_RECORD > ring->size;
    ring_release(ring, position);
    if (lost || was_full)
        add_loss(harvest, ITEM_LOST_TASK_RECORDS, lost);
}

/* Takes anything but a piece, and returns how many samples that shows to be lost. */
static uint64_t add_sample_record(struct harvest *harvest, struct loan *loan, uint64_t position,
                                  struct perf_record record, int64_t time_ns)
{
    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    bool is_full = harvest->batch->bytes.size > BATCH_BYTES_FOR_SAMPLES;
    if (!is_sample || is_full)
        pieces_discard(&harvest->pieces);
    if (record.type == PERF_RECORD_LOST)
        return count_lost(record, &harvest->reported.lost_samples);
    if (is_full)
        return is_sample;
    struct batch_stack stack = pieces_lend(&harvest->pieces, harvest->batch, loan, position);
    add_record(harvest, &harvest->sampler->sample_layout, record,
               (struct batch_item){time_ns, .kind = ITEM_SAMPLE_RECORD,
                                   .thinning = harvest->sampler->thinning, .stack = stack});
    return 0;
}

/* As add_sample_record(). */
static uint64_t add_wait(struct harvest *harvest, const struct ring *ring,
                         const struct wait_report *report)
{
    if (harvest->batch->bytes.size > BATCH_BYTES_FOR_SAMPLES) {
        pieces_discard(&harvest->pieces);
        return 1;
    }
    struct batch_item item = {report->time_ns, .kind = ITEM_WAIT,
                              .stack = pieces_copy(&harvest->pieces, harvest->batch, ring)};
    item.offset = batch_append(harvest->batch, report, sizeof *report);
    add_item(harvest, item);
    return 0;
}

/* Pieces count as unread until their sample, or the news of its loss, has been read. */
static void read_sample_ring(struct harvest *harvest, struct loan *loan)
{
    const struct perf_layout *layout = &harvest->sampler->sample_layout;
    const struct ring *ring = loan->ring;
    uint64_t lost = 0;
    for (uint64_t position = loan->read, end, head = ring_head(ring); position < head;
         position = end) {
        struct perf_record record = ring_record(ring, position, harvest->scratch);
        end = position + record.size;
        int64_t time_ns = 0;
        const struct wait_report *wait = NULL;
        if (is_piece(ring, record)) {
            if (!(wait = pieces_add(&harvest->pieces, ring, position, record)))
                continue;
            time_ns = wait->time_ns;
        } else if (record.type != PERF_RECORD_LOST) {
            time_ns = perf_record_time(layout, record);
        }
        if (time_ns > harvest->batch->until_ns)
            break;
        lost += wait ? add_wait(harvest, ring, wait)
                     : add_sample_record(harvest, loan, position, record, time_ns);
        loan_pass(loan, end);
    }
    pieces_discard(&harvest->pieces);
    if (lost)
        add_loss(harvest, ITEM_LOST_SAMPLES, lost);
}

void harvest_rings(struct harvest *harvest, struct batch *batch)
{
    const struct rings *rings = &harvest->sampler->rings;
    harvest->batch = batch;
    batch->until_ns = clock_monotonic_ns();
    for (size_t i = 0; i < rings->cpus.count; i++) {
        harvest->cpu = (uint16_t)rings->cpus.items[i].cpu;
        read_task_ring(harvest, &rings->cpus.items[i].tasks, &harvest->latest.items[i]);
    }
    for (size_t i = 0; i < rings->cpus.count; i++) {
        harvest->cpu = (uint16_t)rings->cpus.items[i].cpu;
        read_sample_ring(harvest, &harvest->loans.items[i]);
    }
}

void harvest_gap(struct harvest *harvest, struct batch *batch)
{
    harvest->batch = batch;
    harvest->cpu = CPU_UNKNOWN;
    add_loss(harvest, ITEM_LOST_TASK_RECORDS, 0);
}

static void add_unreported(struct harvest *harvest, enum item_kind kind, uint64_t total,
                           uint64_t reported)
{
    if (total > reported)
        add_loss(harvest, kind, total - reported);
}

void harvest_last_losses(struct harvest *harvest, struct batch *batch,
                         const struct sampler_counts *counts)
{
    const struct sampler_counts *reported = &harvest->reported;
    harvest->batch = batch;
    harvest->cpu = CPU_UNKNOWN;
    add_unreported(harvest, ITEM_LOST_SAMPLES, counts->lost_samples, reported->lost_samples);
    add_unreported(harvest, ITEM_LOST_TASK_RECORDS, counts->lost_task_records,
                   reported->lost_task_records);
}
