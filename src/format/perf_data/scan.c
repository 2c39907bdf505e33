/* Cuts a file, a stream or the output of zstd into records, and sends each on its way. */
#include <zstd_errors.h>

#include "base/numbers.h"
#include "format/perf_data/perf_reader.h"

enum {
    HEADER_BYTES = sizeof(struct perf_event_header),
    BLOCK_BYTES = 256 * 1024,
    /* Passing over a stack copy and coming back for it takes two system calls, which cost about as
     * much as reading this many bytes. */
    LONGEST_READ_THROUGH = 20 * 1024,
    /* Enough for the end of one sample and all that comes before the stack copy of the next. */
    GAP_BYTES = 768,
    RECORDS_PER_STEP = 1024,
};

#define LONGEST_TRACING_DATA (16 * MIB) /* that is looked into */
#define NOT_IN_FILE UINT64_MAX

static bool step(struct perf_reader *reader, uint64_t done, uint64_t total, struct error *err)
{
    return ++reader->records_seen % RECORDS_PER_STEP ||
           monitor_step(reader->options->monitor, "reading", done, total, err);
}

/* Where only samples have times, nothing can be put in order. A closing total of losses has none,
 * and must still follow the losses that it repeats. */
static int64_t time_for_order(const struct perf_reader *reader, const struct perf_layout *layout,
                              struct perf_record record)
{
    int64_t time_ns = layout->in_trailer.time ? perf_record_time(layout, record) : 0;
    if (time_ns || record.type != PERF_RECORD_LOST_SAMPLES)
        return time_ns;
    return reader->queue.holds_all ? INT64_MAX : reader->queue.latest_ns;
}

static bool is_replayed(uint32_t type)
{
    return (type >= PERF_RECORD_MMAP && type <= PERF_RECORD_MMAP2 && type != PERF_RECORD_READ) ||
           type == PERF_RECORD_LOST_SAMPLES || type == PERF_RECORD_KSYMBOL ||
           type == RECORD_CALLCHAIN_DEFERRED;
}

static bool take_kernel_record(struct perf_reader *reader, struct perf_record record,
                               uint64_t offset, struct error *err)
{
    const struct perf_event *event = perf_events_owner(&reader->events, record);
    if (!event) {
        reader->damaged_records++;
        return true;
    }
    struct perf_queue *queue = &reader->queue;
    struct order_item item = {time_for_order(reader, &event->layout, record), .offset = offset,
                              perf_record_used_size(&event->layout, record)};
    bool stays = offset != NOT_IN_FILE && !perf_queue_prefers_copy(queue, item.size);
    reader->windows.has_queued_record |= stays;
    return perf_queue_add(queue, item, stays ? NULL : record.bytes, err) &&
           perf_replay_due(reader, err);
}

static bool take_plain(struct perf_reader *reader, struct perf_record record, uint64_t offset,
                       struct error *err)
{
    if (is_replayed(record.type))
        return take_kernel_record(reader, record, offset, err);
    if (record.type != RECORD_FINISHED_ROUND)
        return record.type < RECORD_ATTR || perf_read_description(reader, record, err);
    perf_queue_end_round(&reader->queue);
    return perf_replay_due(reader, err);
}

/* Takes the whole records, and keeps the start of one that the next payload will finish. */
static bool take_unpacked(struct perf_reader *reader, uint64_t offset, struct error *err)
{
    struct buffer *unpacked = &reader->unpacked;
    struct cursor in = cursor_over(unpacked->bytes, unpacked->size);
    while (cursor_left(&in) >= HEADER_BYTES) {
        struct perf_record record = perf_record_at(in.next, reader->big_endian);
        if (record.size < HEADER_BYTES)
            reader_end_early(reader, END_DAMAGED, offset);
        if (record.size < HEADER_BYTES || record.size > cursor_left(&in))
            break;
        if (!take_plain(reader, record, NOT_IN_FILE, err) ||
            !step(reader, offset, spool_size(&reader->file), err))
            return false;
        cursor_skip(&in, record.size);
    }
    unpacked->size = cursor_left(&in);
    memmove(unpacked->bytes, in.next, unpacked->size);
    return true;
}

/* All payloads together are one zstd stream. */
static bool unpack(struct perf_reader *reader, struct cursor payload, uint64_t offset,
                   struct error *err)
{
    if (!reader->zstd && !(reader->zstd = ZSTD_createDStream()))
        return fail_memory(err);
    ZSTD_inBuffer from = {payload.next, cursor_left(&payload), 0};
    for (bool more = true; more && !reader->early_end;) {
        ZSTD_outBuffer to = {buffer_reserve(&reader->unpacked, BLOCK_BYTES), BLOCK_BYTES, 0};
        size_t status = to.dst ? ZSTD_decompressStream(reader->zstd, &to, &from) : 0;
        if (!to.dst || ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
            return fail_memory(err);
        if (ZSTD_isError(status) || payload.failed)
            reader_end_early(reader, END_DAMAGED, offset);
        reader->unpacked.size += to.pos;
        if (!reader->early_end && !take_unpacked(reader, offset, err))
            return false;
        more = from.pos < from.size || to.pos == to.size;
    }
    return true;
}

static bool take(struct perf_reader *reader, struct perf_record record, uint64_t offset,
                 struct error *err)
{
    struct cursor in = perf_record_body(record);
    if (record.type == RECORD_COMPRESSED)
        return unpack(reader, in, offset, err);
    if (record.type == RECORD_COMPRESSED2)
        return unpack(reader, cursor_slice(&in, cursor_u64(&in)), offset, err);
    reader->has_hardware_trace |= record.type == RECORD_AUXTRACE;
    return take_plain(reader, record, reader->queue.file ? offset : NOT_IN_FILE, err);
}

/* Two types are followed by bytes that their size leaves out. */
static uint64_t size_with_payload(struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    uint64_t payload = record.type == RECORD_TRACING_DATA ? cursor_u32(&in)
                       : record.type == RECORD_AUXTRACE   ? cursor_u64(&in)
                                                          : 0;
    return record.size + MIN(payload, INT64_MAX);
}

/* The record at the start of `in`; one of size 0, and an early end, if there is no sound header. */
static struct perf_record read_header(struct perf_reader *reader, struct cursor in, uint64_t offset)
{
    if (cursor_left(&in) >= HEADER_BYTES) {
        struct perf_record record = perf_record_at(in.next, reader->big_endian);
        if (record.size >= HEADER_BYTES && record.type && record.type <= UINT8_MAX)
            return record;
    }
    reader_end_early(reader, cursor_left(&in) < HEADER_BYTES ? END_TRUNCATED : END_DAMAGED, offset);
    return (struct perf_record){0};
}

static bool take_from_stream(struct perf_reader *reader, struct error *err)
{
    struct input *input = reader->input;
    uint64_t offset = input_offset(input);
    struct perf_record record = read_header(reader, input_peek(input, HEADER_BYTES), offset);
    struct cursor in = input_peek(input, record.size);
    record.bytes = cursor_bytes(&in, record.size);
    if (in.failed)
        reader_end_early(reader, END_TRUNCATED, offset);
    if (reader->early_end)
        return true;
    if (!take(reader, record, offset, err))
        return false;
    uint64_t size = size_with_payload(record);
    if (record.type == RECORD_TRACING_DATA) {
        in = input_peek(input, MIN(size, LONGEST_TRACING_DATA));
        cursor_skip(&in, record.size);
        perf_read_tracepoints(reader, in);
    }
    if (!input_skip(input, size))
        reader_end_early(reader, END_TRUNCATED, offset);
    return true;
}

bool perf_scan_stream(struct perf_reader *reader, struct error *err)
{
    struct input *input = reader->input;
    while (!reader->early_end) {
        uint64_t done, total;
        struct cursor in = input_peek(input, 1);
        if (!cursor_left(&in))
            break;
        input_progress(input, &done, &total);
        if (!take_from_stream(reader, err) || !step(reader, done, total, err))
            return false;
    }
    if (input_is_truncated(input) || reader->unpacked.size)
        reader_end_early(reader, END_TRUNCATED, input_offset(input));
    return input_check(input, err);
}

static struct cursor peek(struct perf_reader *reader, uint64_t offset, size_t size, size_t ahead)
{
    struct perf_windows *windows = &reader->windows;
    if (windows->has_queued_record &&
        !spool_window_holds(perf_windows_current(windows), offset, size))
        pipeline_flush_to(reader->pipeline, perf_windows_advance(windows)->mark);
    struct spool_window *window = perf_windows_current(windows);
    return with_byte_order(reader, spool_peek(&reader->file, window, offset, size, ahead));
}

/* Where a sample's stack copy is, if the `at_hand` bytes at its start are enough to tell and the
 * copy is large enough to skip. The window has memory for the rest, with other bytes. */
static struct perf_stack_span large_copy(const struct perf_event *event, struct perf_record record,
                                         size_t at_hand)
{
    struct perf_stack_span span = {0};
    if (event)
        span = perf_sample_stack_span(&event->layout, record);
    return span.offset <= at_hand && span.size > GAP_BYTES ? span : (struct perf_stack_span){0};
}

/* Jumps over the copy to its valid length, which is read together with the start of the next
 * record. So no byte of a stack is read until its turn, and the invalid ones never are. */
static bool take_without_copy(struct perf_reader *reader, int64_t time_ns, uint64_t offset,
                              struct perf_stack_span span, struct error *err)
{
    struct cursor in = peek(reader, offset + span.offset + span.size, sizeof(uint64_t), GAP_BYTES);
    uint64_t valid = cursor_u64(&in);
    if (in.failed) {
        reader_end_early(reader, END_TRUNCATED, offset);
        return true;
    }
    struct order_item item = {time_ns, .offset = offset, span.offset + MIN(valid, span.size)};
    return perf_queue_add(&reader->queue, item, NULL, err) && perf_replay_due(reader, err);
}

static bool take_from_file(struct perf_reader *reader, uint64_t *offset, uint64_t end,
                           struct error *err)
{
    uint64_t start = *offset;
    struct cursor in = peek(reader, start, HEADER_BYTES, BLOCK_BYTES);
    struct perf_record record = read_header(reader, in, start);
    if (record.size > MIN(end, spool_size(&reader->file)) - start)
        reader_end_early(reader, end < spool_size(&reader->file) ? END_DAMAGED : END_TRUNCATED,
                         start);
    if (reader->early_end)
        return true;

    bool reads_through = record.size <= LONGEST_READ_THROUGH;
    size_t ahead = reads_through ? BLOCK_BYTES : GAP_BYTES;
    if (record.type == PERF_RECORD_SAMPLE && !reads_through) {
        in = peek(reader, start, MIN(record.size, PERF_SAMPLE_HEAD), ahead);
        record.bytes = in.next;
        const struct perf_event *event = cursor_left(&in) >= PERF_SAMPLE_HEAD
                                             ? perf_events_owner(&reader->events, record)
                                             : NULL;
        struct perf_stack_span span = large_copy(event, record, cursor_left(&in));
        if (span.size) {
            *offset += record.size;
            return take_without_copy(reader, time_for_order(reader, &event->layout, record), start,
                                     span, err);
        }
    }
    in = peek(reader, start, record.size, ahead);
    record.bytes = cursor_bytes(&in, record.size);
    if (in.failed) {
        reader_end_early(reader, END_TRUNCATED, start);
        return true;
    }
    *offset += size_with_payload(record);
    return take(reader, record, start, err);
}

bool perf_scan_file(struct perf_reader *reader, uint64_t start, uint64_t end, struct error *err)
{
    uint64_t offset = start;
    while (offset < end && !reader->early_end)
        if (!take_from_file(reader, &offset, end, err) || !step(reader, offset, end, err))
            return false;
    if (offset > end || reader->unpacked.size)
        reader_end_early(reader, END_TRUNCATED, end);
    return spool_window_check(perf_windows_current(&reader->windows), input_name(reader->input),
                              err);
}
