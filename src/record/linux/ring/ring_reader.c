#include "record/linux/ring/ring_reader.h"

#include <limits.h>

#include "os/clock.h"
#include "perf_event/sample.h"
#include "record/linux/ring/stack_reassembly.h"

/* While the reader is this far behind, samples are dropped; task records have room beyond. */
#define BATCH_BYTES_FOR_SAMPLES (192 * MIB)
#define BATCH_BYTES (256 * MIB)

enum { LONGEST_TASK_RECORD = PATH_MAX + 256 };

/* The start of a fork, exit or name: enough to tell it from any but its own repeat. */
struct task_key {
    struct perf_event_header header;
    uint64_t words[2];
};

struct ring_reader {
    const struct evlist *evlist;
    struct pipeline *pipeline;
    struct evlist_counts reported;  /* by the kernel's LOST records */
    VECTOR(struct task_key) latest; /* for each CPU */
    VECTOR(struct ring_pin) pins;   /* for each CPU's ring of samples */

    /* Of the ring that is being read. */
    struct batch *batch;
    uint16_t cpu;
    struct pieces pieces;
    uint8_t scratch[LONGEST_PERF_RECORD];
};

struct ring_reader *ring_reader_new(const struct evlist *evlist, struct pipeline *pipeline,
                                    struct error *err)
{
    const struct ring_set *rings = &evlist->rings;
    AUTO(ring_reader) *ring_reader = calloc(1, sizeof *ring_reader);
    if (!ring_reader || !vector_resize(&ring_reader->latest, rings->cpus.count) ||
        !vector_resize(&ring_reader->pins, rings->cpus.count))
        return as_null(fail_memory(err));
    for (size_t i = 0; i < rings->cpus.count; i++)
        ring_reader->pins.items[i].ring = &rings->cpus.items[i].samples;
    ring_reader->evlist = evlist;
    ring_reader->pipeline = pipeline;
    return TAKE(ring_reader);
}

static void for_each_ring_pin(struct ring_reader *ring_reader, void (*act)(struct ring_pin *))
{
    for (size_t i = 0; i < ring_reader->pins.count; i++)
        act(&ring_reader->pins.items[i]);
}

void ring_reader_free(struct ring_reader *ring_reader)
{
    if (!ring_reader)
        return;
    for_each_ring_pin(ring_reader, ring_pin_fini);
    vector_fini(&ring_reader->pins);
    vector_fini(&ring_reader->latest);
    pieces_fini(&ring_reader->pieces);
    free(ring_reader);
}

void ring_reader_hand_over(struct ring_reader *ring_reader)
{
    for_each_ring_pin(ring_reader, ring_pin_hand_over);
}

void ring_reader_take_back(struct ring_reader *ring_reader)
{
    for_each_ring_pin(ring_reader, ring_pin_return);
}

static void add_item(struct ring_reader *ring_reader, struct batch_item item)
{
    item.cpu = ring_reader->cpu;
    batch_add_item(ring_reader->batch, item);
}

static void add_loss(struct ring_reader *ring_reader, enum item_kind kind, uint64_t count)
{
    add_item(
        ring_reader,
        (struct batch_item){.time_ns = ring_reader->batch->until_ns, .kind = kind, .lost = count});
}

static uint64_t count_lost(struct perf_record record, uint64_t *reported)
{
    struct cursor in = perf_record_body(record);
    cursor_skip(&in, sizeof(uint64_t)); /* id */
    uint64_t count = cursor_u64(&in);
    *reported += count;
    return count;
}

static void add_record(struct ring_reader *ring_reader, const struct perf_layout *layout,
                       struct perf_record record, struct batch_item item)
{
    struct perf_shrink shrink = perf_record_plan_shrink(layout, record);
    item.offset = batch_claim(ring_reader->batch, shrink.size);
    if (ring_reader->batch->failed)
        return;
    perf_record_shrink(ring_reader->batch->bytes.bytes + item.offset, record, shrink);
    add_item(ring_reader, item);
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

static void hold_file(struct ring_reader *ring_reader, struct perf_record record)
{
    struct task task;
    struct mmap_event mapping;
    if (perf_record_mapping(&ring_reader->evlist->side_band_layout, record, &task, &mapping))
        pipeline_hold_file(ring_reader->pipeline, task.pid, &mapping);
}

static void read_task_ring(struct ring_reader *ring_reader, const struct ring *ring,
                           struct task_key *latest)
{
    const struct perf_layout *layout = &ring_reader->evlist->side_band_layout;
    uint64_t position = ring_tail(ring), lost = 0;
    for (uint64_t head = ring_head(ring); position < head;) {
        struct perf_record record = ring_record(ring, position, ring_reader->scratch);
        struct batch_item item = {perf_record_time(layout, record), .kind = ITEM_TASK_RECORD};
        if (item.time_ns > ring_reader->batch->until_ns)
            break;
        position += record.size;
        if (record.type == PERF_RECORD_LOST) {
            lost += count_lost(record, &ring_reader->reported.lost_task_records);
        } else if (ring_reader->batch->bytes.size > BATCH_BYTES) {
            lost++;
        } else if (!ring_reader->evlist->may_repeat || !is_repeat(latest, record)) {
            hold_file(ring_reader, record);
            add_record(ring_reader, layout, record, item);
        }
    }
    /* The kernel tells of a loss only with its next record, which may never come. */
    bool was_full = ring_head(ring) - ring_tail(ring) + LONGEST_TASK_RECORD > ring->size;
    ring_release(ring, position);
    if (lost || was_full)
        add_loss(ring_reader, ITEM_LOST_TASK_RECORDS, lost);
}

/* Takes anything but a piece, and returns how many samples that shows to be lost. */
static uint64_t add_sample_record(struct ring_reader *ring_reader, struct ring_pin *ring_pin,
                                  uint64_t position, struct perf_record record, int64_t time_ns)
{
    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    bool is_full = ring_reader->batch->bytes.size > BATCH_BYTES_FOR_SAMPLES;
    if (!is_sample || is_full)
        pieces_discard(&ring_reader->pieces);
    if (record.type == PERF_RECORD_LOST)
        return count_lost(record, &ring_reader->reported.lost_samples);
    if (is_full)
        return is_sample;
    struct batch_stack stack =
        pieces_lend(&ring_reader->pieces, ring_reader->batch, ring_pin, position);
    add_record(ring_reader, &ring_reader->evlist->sample_layout, record,
               (struct batch_item){time_ns, .kind = ITEM_SAMPLE_RECORD,
                                   .duty_divisor = ring_reader->evlist->duty_divisor,
                                   .stack = stack});
    return 0;
}

/* As add_sample_record(). */
static uint64_t add_wait(struct ring_reader *ring_reader, const struct ring *ring,
                         const struct wait_report *report)
{
    if (ring_reader->batch->bytes.size > BATCH_BYTES_FOR_SAMPLES) {
        pieces_discard(&ring_reader->pieces);
        return 1;
    }
    struct batch_item item = {report->time_ns, .kind = ITEM_WAIT,
                              .stack = pieces_copy(&ring_reader->pieces, ring_reader->batch, ring)};
    item.offset = batch_append(ring_reader->batch, report, sizeof *report);
    add_item(ring_reader, item);
    return 0;
}

/* Pieces count as unread until their sample, or the news of its loss, has been read. */
static void read_sample_ring(struct ring_reader *ring_reader, struct ring_pin *ring_pin)
{
    const struct perf_layout *layout = &ring_reader->evlist->sample_layout;
    const struct ring *ring = ring_pin->ring;
    uint64_t lost = 0;
    for (uint64_t position = ring_pin->read, end, head = ring_head(ring); position < head;
         position = end) {
        struct perf_record record = ring_record(ring, position, ring_reader->scratch);
        end = position + record.size;
        int64_t time_ns = 0;
        const struct wait_report *wait = NULL;
        if (is_piece(ring, record)) {
            if (!(wait = pieces_add(&ring_reader->pieces, ring, position, record)))
                continue;
            time_ns = wait->time_ns;
        } else if (record.type != PERF_RECORD_LOST) {
            time_ns = perf_record_time(layout, record);
        }
        if (time_ns > ring_reader->batch->until_ns)
            break;
        lost += wait ? add_wait(ring_reader, ring, wait)
                     : add_sample_record(ring_reader, ring_pin, position, record, time_ns);
        ring_pin_pass(ring_pin, end);
    }
    pieces_discard(&ring_reader->pieces);
    if (lost)
        add_loss(ring_reader, ITEM_LOST_SAMPLES, lost);
}

void ring_reader_read(struct ring_reader *ring_reader, struct batch *batch)
{
    const struct ring_set *rings = &ring_reader->evlist->rings;
    ring_reader->batch = batch;
    batch->until_ns = clock_monotonic_ns();
    for (size_t i = 0; i < rings->cpus.count; i++) {
        ring_reader->cpu = (uint16_t)rings->cpus.items[i].cpu;
        read_task_ring(ring_reader, &rings->cpus.items[i].side_band, &ring_reader->latest.items[i]);
    }
    for (size_t i = 0; i < rings->cpus.count; i++) {
        ring_reader->cpu = (uint16_t)rings->cpus.items[i].cpu;
        read_sample_ring(ring_reader, &ring_reader->pins.items[i]);
    }
}

void ring_reader_gap(struct ring_reader *ring_reader, struct batch *batch)
{
    ring_reader->batch = batch;
    ring_reader->cpu = CPU_UNKNOWN;
    add_loss(ring_reader, ITEM_LOST_TASK_RECORDS, 0);
}

static void add_unreported(struct ring_reader *ring_reader, enum item_kind kind, uint64_t total,
                           uint64_t reported)
{
    if (total > reported)
        add_loss(ring_reader, kind, total - reported);
}

void ring_reader_last_losses(struct ring_reader *ring_reader, struct batch *batch,
                             const struct evlist_counts *counts)
{
    const struct evlist_counts *reported = &ring_reader->reported;
    ring_reader->batch = batch;
    ring_reader->cpu = CPU_UNKNOWN;
    add_unreported(ring_reader, ITEM_LOST_SAMPLES, counts->lost_samples, reported->lost_samples);
    add_unreported(ring_reader, ITEM_LOST_TASK_RECORDS, counts->lost_task_records,
                   reported->lost_task_records);
}
