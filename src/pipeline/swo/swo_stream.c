#include "pipeline/swo/swo_stream.h"

#include "base/numbers.h"
#include "base/quantity.h"

enum { SURVEY_BYTES = 4096 };

void swo_stream_fini(struct swo_stream *stream)
{
    exception_trace_fini(&stream->exceptions);
}

bool swo_stream_is_code(const struct swo_stream *stream, uint64_t address)
{
    const struct segment *segment = binary_segment_at(stream->firmware, address);
    return segment && segment->executable;
}

static bool is_plausible(const struct swo_stream *stream, struct itm_packet packet)
{
    return packet.kind == ITM_PC_SAMPLE ? swo_stream_is_code(stream, packet.value)
                                        : itm_is_exception(packet.kind);
}

size_t swo_stream_first_packet(const struct swo_stream *stream, struct cursor head)
{
    size_t best = 0;
    int64_t best_score = INT64_MIN;
    for (size_t offset = 0; offset < MIN(LONGEST_ITM_PACKET, cursor_left(&head)); offset++) {
        struct cursor in =
            cursor_over(head.next + offset, MIN(cursor_left(&head), SURVEY_BYTES) - offset);
        int64_t score = 0;
        while (cursor_left(&in))
            score += is_plausible(stream, itm_next(&in));
        best = score > best_score ? offset : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

size_t swo_stream_decode(struct swo_stream *stream, struct cursor in)
{
    for (size_t size = cursor_left(&in);;) {
        size_t taken = size - cursor_left(&in);
        struct itm_packet packet = itm_next(&in);
        if (in.failed)
            return taken;
        stream->packets[packet.kind]++;
        if (packet.kind == ITM_PC_SAMPLE)
            stream->count_address(stream->context, packet.value);
        else
            exception_trace_add(&stream->exceptions, packet);
    }
}

void swo_stream_flush_exceptions(struct swo_stream *stream, struct profile *profile,
                                 struct pipeline *pipeline, struct task task)
{
    const struct sample sample = {.time_ns = pipeline_profile_time(pipeline, task.time_ns),
                                  .thread = pipeline_thread_row(pipeline, task),
                                  .cpu = CPU_UNKNOWN};
    exception_trace_flush(&stream->exceptions, profile, stream->firmware, sample);
}

void swo_stream_report_gaps(const struct swo_stream *stream, const struct monitor *monitor)
{
    int64_t overflows = stream->packets[ITM_OVERFLOW], invalid = stream->packets[ITM_INVALID];
    if (overflows)
        monitor_warn(monitor,
                     "%s: the target dropped packets %s times; sample less often, or raise the "
                     "SWO clock",
                     stream->name, quantity_count(overflows).text);
    if (invalid)
        monitor_warn(monitor, "%s: skipped %s bytes that start no packet; check the baud rate",
                     stream->name, quantity_count(invalid).text);
    if (stream->packets[ITM_EXCEPTION_ENTRY] && !stream->packets[ITM_TIMESTAMP])
        monitor_warn(monitor,
                     "%s: without timestamps, exceptions are only counted; set TSENA in ITM_TCR",
                     stream->name);
}
