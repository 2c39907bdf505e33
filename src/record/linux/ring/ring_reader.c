#include "record/linux/ring/ring_reader.h"

#include <limits.h>

#include "os/clock.h"
#include "perf_event/sample.h"
#include "record/linux/ring/stack_reassembly.h"

/* Samples are dropped once the main thread is this far behind. Side-band records get more room. */
#define BATCH_BYTES_FOR_SAMPLES (192 * MIB)
#define BATCH_BYTES (256 * MIB)

enum { LONGEST_SIDE_BAND_RECORD = PATH_MAX + 256 };

/* The start of a fork, exit or name: enough to recognize a duplicate of it. */
struct record_key {
    struct perf_event_header header;
    uint64_t words[2];
};

struct ring_reader {
    const struct evlist *evlist;
    struct pipeline *pipeline;
    struct evlist_counts reported;    /* by the kernel's LOST records */
    VECTOR(struct record_key) latest; /* for each CPU */
    VECTOR(struct ring_pin) pins;     /* for each CPU's ring of samples */

    /* Of the ring that is being read. */
    struct batch *batch;
    uint16_t cpu;
    struct reassembly reassembly;
    uint8_t scratch[LONGEST_PERF_RECORD];
};

struct ring_reader *ring_reader_new(const struct evlist *evlist, struct pipeline *pipeline,
                                    struct error *err)
{
    const struct ring_set *rings = &evlist->rings;
    AUTO(ring_reader) *reader = calloc(1, sizeof *reader);
    if (!reader || !vector_resize(&reader->latest, rings->cpus.count) ||
        !vector_resize(&reader->pins, rings->cpus.count))
        return as_null(fail_memory(err));
    for (size_t i = 0; i < rings->cpus.count; i++)
        reader->pins.items[i].ring = &rings->cpus.items[i].samples;
    reader->evlist = evlist;
    reader->pipeline = pipeline;
    return TAKE(reader);
}

static void for_each_ring_pin(struct ring_reader *reader, void (*act)(struct ring_pin *))
{
    for (size_t i = 0; i < reader->pins.count; i++)
        act(&reader->pins.items[i]);
}

void ring_reader_free(struct ring_reader *reader)
{
    if (!reader)
        return;
    for_each_ring_pin(reader, ring_pin_fini);
    vector_fini(&reader->pins);
    vector_fini(&reader->latest);
    reassembly_fini(&reader->reassembly);
    free(reader);
}

void ring_reader_hand_over(struct ring_reader *reader)
{
    for_each_ring_pin(reader, ring_pin_hand_over);
}

void ring_reader_take_back(struct ring_reader *reader)
{
    for_each_ring_pin(reader, ring_pin_release);
}

static void add_item(struct ring_reader *reader, struct batch_item item)
{
    item.cpu = reader->cpu;
    batch_add_item(reader->batch, item);
}

static void add_loss(struct ring_reader *reader, enum item_kind kind, uint64_t count)
{
    add_item(reader,
             (struct batch_item){.time_ns = reader->batch->until_ns, .kind = kind, .lost = count});
}

static uint64_t count_lost(struct perf_record record, uint64_t *reported)
{
    struct cursor in = perf_record_body(record);
    cursor_skip(&in, sizeof(uint64_t)); /* id */
    uint64_t count = cursor_u64(&in);
    *reported += count;
    return count;
}

static void add_record(struct ring_reader *reader, const struct perf_layout *layout,
                       struct perf_record record, struct batch_item item)
{
    item.size = perf_record_used_size(layout, record);
    item.offset = batch_append(reader->batch, record.bytes, item.size);
    add_item(reader, item);
}

/* A thread that two events watch has each of its records twice, one after the other. */
static bool is_duplicate(struct record_key *latest, struct perf_record record)
{
    struct record_key key = {0};
    memcpy(&key, record.bytes, MIN(record.size, sizeof key));
    bool same = memcmp(&key, latest, sizeof key) == 0;
    *latest = key;
    return same && record.type != PERF_RECORD_MMAP2;
}

static void hold_file(struct ring_reader *reader, struct perf_record record)
{
    struct perf_side_band side_band;
    if (perf_record_side_band(&reader->evlist->side_band_layout, record, &side_band) &&
        side_band.mapping.size)
        reader->batch->is_urgent |=
            pipeline_hold_file(reader->pipeline, side_band.task.pid, &side_band.mapping);
}

static void read_side_band_ring(struct ring_reader *reader, const struct ring *ring,
                                struct record_key *latest)
{
    const struct perf_layout *layout = &reader->evlist->side_band_layout;
    uint64_t position = ring_tail(ring), lost = 0;
    for (uint64_t head = ring_head(ring); position < head;) {
        struct perf_record record = ring_record(ring, position, reader->scratch);
        struct batch_item item = {perf_record_time(layout, record), .kind = ITEM_SIDE_BAND};
        if (item.time_ns > reader->batch->until_ns)
            break;
        position += record.size;
        if (record.type == PERF_RECORD_LOST) {
            lost += count_lost(record, &reader->reported.lost_side_band);
        } else if (reader->batch->bytes.size > BATCH_BYTES) {
            lost++;
        } else if (!reader->evlist->may_repeat || !is_duplicate(latest, record)) {
            hold_file(reader, record);
            add_record(reader, layout, record, item);
        }
    }
    /* The kernel tells of a loss only with its next record, which may never come. */
    bool was_full = ring_head(ring) - ring_tail(ring) + LONGEST_SIDE_BAND_RECORD > ring->size;
    ring_release(ring, position);
    if (lost || was_full)
        add_loss(reader, ITEM_LOST_SIDE_BAND, lost);
}

/* Takes any record that holds no chunks. Returns the number of samples lost at this point. */
static uint64_t add_sample_record(struct ring_reader *reader, struct ring_pin *pin,
                                  uint64_t position, struct perf_record record, int64_t time_ns)
{
    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    bool is_full = reader->batch->bytes.size > BATCH_BYTES_FOR_SAMPLES;
    if (!is_sample || is_full)
        reassembly_discard(&reader->reassembly);
    if (record.type == PERF_RECORD_LOST)
        return count_lost(record, &reader->reported.lost_samples);
    if (is_full)
        return is_sample;
    struct capture capture = reassembly_pin(&reader->reassembly, reader->batch, pin, position);
    uint8_t evsel = evlist_evsel_of(reader->evlist, record);
    add_record(reader, &reader->evlist->evsels[evsel].layout, record,
               (struct batch_item){time_ns, .kind = ITEM_SAMPLE_RECORD,
                                   .duty_divisor = reader->evlist->duty_divisor, .evsel = evsel,
                                   .capture = capture});
    return 0;
}

/* As add_sample_record(). */
static uint64_t add_report(struct ring_reader *reader, const struct ring *ring,
                           const struct ring_report *report)
{
    if (reader->batch->bytes.size > BATCH_BYTES_FOR_SAMPLES) {
        reassembly_discard(&reader->reassembly);
        return 1;
    }
    struct batch_item item = {report->as.time_ns, .kind = ITEM_WAIT + (report->type - CHUNK_WAIT),
                              .capture = reassembly_copy(&reader->reassembly, reader->batch, ring)};
    item.offset = batch_append(reader->batch, &report->as, report->size);
    add_item(reader, item);
    return 0;
}

/* The tail passes a capture's chunks only with the sample or LOST record that follows them. */
static void read_sample_ring(struct ring_reader *reader, struct ring_pin *pin)
{
    const struct perf_layout *layout = &reader->evlist->evsels->layout; /* for the time, any does */
    const struct ring *ring = pin->ring;
    uint64_t lost = 0;
    for (uint64_t position = pin->read, end, head = ring_head(ring); position < head;
         position = end) {
        struct perf_record record = ring_record(ring, position, reader->scratch);
        end = position + record.size;
        int64_t time_ns = 0;
        const struct ring_report *report = NULL;
        if (record_holds_chunks(ring, record)) {
            if (!(report = reassembly_add(&reader->reassembly, ring, position, record)))
                continue;
            time_ns = report->as.time_ns;
        } else if (record.type != PERF_RECORD_LOST) {
            time_ns = perf_record_time(layout, record);
        }
        if (time_ns > reader->batch->until_ns)
            break;
        uint64_t dropped = report ? add_report(reader, ring, report)
                                  : add_sample_record(reader, pin, position, record, time_ns);
        if (lost && !dropped && report && report->type == CHUNK_HIT) {
            /* The loss goes first, or the hit could end a span that began before it. */
            add_item(reader,
                     (struct batch_item){time_ns - 1, .kind = ITEM_LOST_SAMPLES, .lost = lost});
            lost = 0;
        }
        lost += dropped;
        ring_pin_pass(pin, end);
    }
    reassembly_discard(&reader->reassembly);
    if (lost)
        add_loss(reader, ITEM_LOST_SAMPLES, lost);
}

void ring_reader_read(struct ring_reader *reader, struct batch *batch)
{
    const struct ring_set *rings = &reader->evlist->rings;
    reader->batch = batch;
    batch->until_ns = clock_monotonic_ns();
    for (size_t i = 0; i < rings->cpus.count; i++) {
        reader->cpu = (uint16_t)rings->cpus.items[i].cpu;
        read_side_band_ring(reader, &rings->cpus.items[i].side_band, &reader->latest.items[i]);
    }
    for (size_t i = 0; i < rings->cpus.count; i++) {
        reader->cpu = (uint16_t)rings->cpus.items[i].cpu;
        read_sample_ring(reader, &reader->pins.items[i]);
    }
}

void ring_reader_gap(struct ring_reader *reader, struct batch *batch)
{
    reader->batch = batch;
    reader->cpu = CPU_UNKNOWN;
    add_loss(reader, ITEM_LOST_SIDE_BAND, 0);
}

static void add_unreported(struct ring_reader *reader, enum item_kind kind, uint64_t total,
                           uint64_t reported)
{
    if (total > reported)
        add_loss(reader, kind, total - reported);
}

void ring_reader_last_losses(struct ring_reader *reader, struct batch *batch,
                             const struct evlist_counts *counts)
{
    const struct evlist_counts *reported = &reader->reported;
    reader->batch = batch;
    reader->cpu = CPU_UNKNOWN;
    add_unreported(reader, ITEM_LOST_SAMPLES, counts->lost_samples, reported->lost_samples);
    add_unreported(reader, ITEM_LOST_SIDE_BAND, counts->lost_side_band, reported->lost_side_band);
}
