/* A live recording's rings: the kernel's records, and the BPF programs' chunks of stacks and
 * reports of waits. The framing is the kernel's, and is kept right. No event is opened. */
#include "base/numbers.h"
#include "fuzz/targets.h"
#include "record/linux/bpf/protocol.h"
#include "record/linux/demux.h"
#include "record/linux/offcpu/accounting.h"
#include "record/linux/ring/ring_reader.h"
#include "support/c/unit.h"
#include "unwind/registers.h"

enum { RING_BYTES = 4096 /* so that records wrap around */, WRITER_ID = 99 };
enum part_kind { PART_TASK_RECORD, PART_SAMPLE_RECORD, PART_CHUNK, PART_KIND_COUNT };

struct made_ring {
    struct perf_event_mmap_page control;
    _Alignas(uint64_t) uint8_t data[RING_BYTES];
};

static struct ring open_ring(struct made_ring *made)
{
    return (struct ring){-1, WRITER_ID, &made->control, made->data, RING_BYTES};
}

static void write_record(struct made_ring *ring, struct perf_event_header header,
                         const struct buffer *body)
{
    __u64 *head = &ring->control.data_head;
    size_t size = align_up(sizeof header + body->size, sizeof(uint64_t));
    if (*head + size > ring->control.data_tail + RING_BYTES)
        return;
    header.size = (uint16_t)size;
    memcpy(ring->data + *head % RING_BYTES, &header, sizeof header);
    for (size_t i = 0; i < body->size; i++)
        ring->data[(*head + sizeof header + i) % RING_BYTES] = body->bytes[i];
    *head += size;
}

/* The times are the kernel's, and so within any uptime. */
static void put_report(struct buffer *body, struct cursor in)
{
    const int64_t mask = (1LL << 48) - 1;
    struct wait_report report = {0};
    cursor_copy(&in, &report, MIN(cursor_left(&in), sizeof report));
    for (struct wait_span *span = report.time.parts; span < report.time.parts + WAIT_PART_COUNT;
         span++)
        *span = (struct wait_span){span->start_ns & mask, span->duration_ns & mask,
                                   span->weight_ns & mask};
    buffer_put(body, &report, sizeof report);
}

/* Its type and its bytes. Memory has a 16-bit address, which keeps the holes small. */
static void put_chunk(struct buffer *body, struct cursor in)
{
    enum chunk_type type = cursor_u8(&in);
    SCOPED(buffer) content = {0};
    if (type < CHUNK_SUMMARY)
        buffer_put_uint(&content, cursor_u16(&in), sizeof(uint64_t));
    if (type == CHUNK_WAIT)
        put_report(&content, in);
    else
        buffer_put(&content, in.next, cursor_left(&in));
    const struct chunk_header header = {type, (uint32_t)content.size};
    buffer_put_uint(body, WRITER_ID, sizeof(uint64_t));
    buffer_put_uint(body, sizeof header + content.size, sizeof(uint32_t));
    buffer_put(body, &header, sizeof header);
    buffer_put(body, content.bytes, content.size);
}

/* Each part is its kind, then a chunk or a record, whose size is ignored. An empty part ends
 * the batch. */
static void fill_rings(struct made_ring *side_band, struct made_ring *samples, struct cursor *in)
{
    for (struct cursor part; part = fuzz_next_part(in), cursor_left(&part);) {
        enum part_kind kind = cursor_u8(&part) % PART_KIND_COUNT;
        struct perf_event_header header = {PERF_RECORD_SAMPLE};
        SCOPED(buffer) body = {0};
        if (kind == PART_CHUNK) {
            put_chunk(&body, part);
        } else {
            cursor_copy(&part, &header, sizeof header);
            buffer_put(&body, part.next, cursor_left(&part));
        }
        write_record(kind == PART_TASK_RECORD ? side_band : samples, header, &body);
    }
}

static void lay_out(struct evlist *evlist)
{
    struct perf_event_attr *attr = &evlist->evsels[evlist->evsel_count++].attr;
    attr->sample_id_all = 1;
    attr->sample_period = NS_PER_MS;
    attr->sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    evlist->side_band_layout = perf_layout_of(attr);
    attr->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    evsel_configure(evlist->evsels, METHOD_BPF, 0, false);
}

/* The demux would give the waits to a `struct offcpu`, which needs a kernel. */
static void take_batch(struct demux *demux, struct batch *batch)
{
    struct batch others = *batch;
    others.items.items = array_new(batch->items.count, sizeof *batch->items.items);
    others.items.count = 0;
    for (size_t i = 0; i < batch->items.count; i++)
        if (batch->items.items[i].kind < ITEM_WAIT || batch->items.items[i].kind > ITEM_HIT)
            others.items.items[others.items.count++] = batch->items.items[i];
    require(demux_batch(demux, &others, NULL));
    free(others.items.items);

    struct offcpu_account account = {demux_known_processes(demux), .period_ns = NS_PER_MS};
    for (size_t i = 0; i < batch->items.count; i++) {
        const struct batch_item *item = &batch->items.items[i];
        if (item->kind != ITEM_WAIT)
            continue;
        const struct stack_memory copy = batch_stack_memory(batch, &item->capture);
        offcpu_account_enter_report(&account, batch_report(batch, item), &copy,
                                    batch_runtime_data(batch, &item->capture), NS_PER_SECOND);
    }
}

void fuzz_rings(struct cursor in)
{
    AUTO_FREE struct made_ring *made = calloc(2, sizeof *made);
    require(made);
    struct cpu_rings cpu = {.side_band = open_ring(&made[0]), .samples = open_ring(&made[1])};
    struct evlist evlist = {.rings.cpus = {.items = &cpu, .count = 1},
                            .may_repeat = cursor_left(&in) % 2,
                            .duty_divisor = 1};
    lay_out(&evlist);

    AUTO(profile) *profile = profile_new(NULL);
    profile->arch = arch_of_host();
    event_id event = profile_intern_event(profile, (struct event){.scale = 1});
    AUTO(pipeline) *pipeline = pipeline_new(profile, &(struct pipeline_options){0}, NULL);
    AUTO(ring_reader) *ring_reader = ring_reader_new(&evlist, pipeline, NULL);
    struct probes probes = {0};
    AUTO(demux) *demux = demux_new(&evlist, pipeline, event, NULL, NULL, &probes, NULL);
    require(ring_reader && demux);
    SCOPED(batch) batch = {0};
    while (cursor_left(&in)) {
        fill_rings(&made[0], &made[1], &in);
        ring_reader_read(ring_reader, &batch);
        ring_reader_hand_over(ring_reader);
        take_batch(demux, &batch);
        ring_reader_take_back(ring_reader);
        batch_clear(&batch);
    }
    demux_finish(demux);
}
