#include "record/linux/ring/stack_reassembly.h"

void reassembly_fini(struct reassembly *reassembly)
{
    vector_fini(&reassembly->segments);
    buffer_fini(&reassembly->runtime_data);
}

void reassembly_discard(struct reassembly *reassembly)
{
    reassembly->capture = (struct capture){0};
    reassembly->segments.count = 0;
    buffer_clear(&reassembly->runtime_data);
    reassembly->has_summary = false;
}

bool record_holds_chunks(const struct ring *ring, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    return record.type == PERF_RECORD_SAMPLE && cursor_u64(&in) == ring->owner_id;
}

/* The chunk lies at `position`. */
static void add_memory(struct reassembly *reassembly, enum chunk_type type, struct cursor chunk,
                       const struct ring *ring, uint64_t position)
{
    struct capture *capture = &reassembly->capture;
    uint64_t address = cursor_u64(&chunk);
    position += sizeof address;
    if (type == CHUNK_STACK) {
        capture->address = capture->size ? capture->address : address;
        capture->size = (uint32_t)(address + cursor_left(&chunk) - capture->address);
    }
    for (uint64_t end = position + cursor_left(&chunk); position < end;) {
        struct ring_span span = ring_span(ring, position, end);
        reassembly->failed |= !vector_push(&reassembly->segments,
                                           (struct stack_segment){address, span.size, span.offset});
        address += span.size;
        position += span.size;
    }
}

static void add_frames(struct reassembly *reassembly, struct cursor chunk)
{
    size_t size = MIN(cursor_left(&chunk), sizeof reassembly->frames);
    cursor_copy(&chunk, &reassembly->frames, size);
    reassembly->capture.frame_count = MAX(size / sizeof(uint64_t), 1) - 1;
}

static bool is_report(enum chunk_type type)
{
    return type >= CHUNK_WAIT && type <= CHUNK_HIT;
}

/* Hits can be very many, and only a mark's has texts. Another report is filled up with zeros. */
static void add_report(struct ring_report *report, enum chunk_type type, struct cursor chunk)
{
    report->type = type;
    report->size = type == CHUNK_HIT ? sizeof report->as.hit : sizeof report->as;
    memset(&report->as, 0, report->size);
    cursor_copy(&chunk, &report->as, MIN(cursor_left(&chunk), report->size));
    if (type == CHUNK_HIT && !report->as.hit.cookie.is.mark)
        report->size = offsetof(struct probe_hit, texts);
}

static void add_chunk(struct reassembly *reassembly, enum chunk_type type, struct cursor chunk,
                      const struct ring *ring, uint64_t position)
{
    if (reassembly->has_summary && type != CHUNK_FRAMES && !is_report(type))
        reassembly_discard(reassembly); /* no sample came of the capture before */
    if (type == CHUNK_STACK || type == CHUNK_SEGMENT) {
        add_memory(reassembly, type, chunk, ring, position);
    } else if (type == CHUNK_SUMMARY) {
        cursor_copy(&chunk, &reassembly->capture.summary, sizeof reassembly->capture.summary);
        reassembly->has_summary = true;
    } else if (type == CHUNK_FRAMES) {
        add_frames(reassembly, chunk);
    } else if (is_report(type)) {
        add_report(&reassembly->report, type, chunk);
    } else if (type >= FIRST_RUNTIME_CHUNK) {
        const struct chunk_header header = {type, (uint32_t)cursor_left(&chunk)};
        buffer_put(&reassembly->runtime_data, &header, sizeof header);
        buffer_put(&reassembly->runtime_data, chunk.next, header.size);
    }
}

const struct ring_report *reassembly_add(struct reassembly *reassembly, const struct ring *ring,
                                         uint64_t position, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    cursor_skip(&in, sizeof(uint64_t)); /* id */
    struct cursor chunks = cursor_slice(&in, cursor_u32(&in));
    reassembly->report.size = 0;
    while (cursor_left(&chunks) >= sizeof(struct chunk_header)) { /* the kernel pads with less */
        enum chunk_type type = cursor_u32(&chunks);
        struct cursor chunk = cursor_slice(&chunks, cursor_u32(&chunks));
        if (!chunks.failed)
            add_chunk(reassembly, type, chunk, ring,
                      position + (size_t)(chunk.next - record.bytes));
    }
    return reassembly->report.size ? &reassembly->report : NULL;
}

static struct capture end_capture(struct reassembly *reassembly, struct batch *batch)
{
    struct capture capture = reassembly->capture;
    capture.segment_count = (uint32_t)reassembly->segments.count;
    capture.segments_offset = batch_append(batch, reassembly->segments.items,
                                           capture.segment_count * sizeof(struct stack_segment));
    if (capture.frame_count)
        capture.frames_offset =
            batch_append(batch, &reassembly->frames, (1 + capture.frame_count) * sizeof(uint64_t));
    capture.runtime_size = (uint32_t)reassembly->runtime_data.size;
    capture.runtime_offset =
        batch_append(batch, reassembly->runtime_data.bytes, capture.runtime_size);
    batch->failed |= reassembly->failed || reassembly->runtime_data.failed;
    reassembly_discard(reassembly);
    return capture;
}

struct capture reassembly_copy(struct reassembly *reassembly, struct batch *batch,
                               const struct ring *ring)
{
    for (size_t i = 0; i < reassembly->segments.count; i++) {
        struct stack_segment *segment = &reassembly->segments.items[i];
        segment->offset = batch_append(batch, ring->data + segment->offset, segment->size);
    }
    return end_capture(reassembly, batch);
}

struct capture reassembly_pin(struct reassembly *reassembly, struct batch *batch,
                              struct ring_pin *pin, uint64_t position)
{
    if (!reassembly->segments.count || !ring_pin_extend(pin, position))
        return reassembly_copy(reassembly, batch, pin->ring);
    reassembly->capture.pin = pin;
    batch->pinned_bytes += reassembly->capture.size;
    return end_capture(reassembly, batch);
}
