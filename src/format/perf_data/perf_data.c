/* perf.data, in its seekable and its pipe layout. */
#include <inttypes.h>

#include "format/perf_data/perf_reader.h"
#include "pipeline/exec_exit_filter.h"

enum { MAGIC_BYTES = 8 };

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    return cursor_starts_with(head, "PERFILE2", MAGIC_BYTES) ||
                   cursor_starts_with(head, "2ELIFREP", MAGIC_BYTES) ||
                   cursor_starts_with(head, "PERFFILE", MAGIC_BYTES)
               ? MATCH_MAGIC
               : MATCH_NONE;
}

static void perf_reader_free(struct perf_reader *reader)
{
    if (!reader)
        return;
    pipeline_free(reader->pipeline); /* first, since its workers read the windows */
    recorded_kernel_fini(&reader->kernel);
    map_fini(&reader->totals);
    deferred_samples_fini(&reader->deferred);
    perf_feed_fini(&reader->feed);
    perf_queue_fini(&reader->queue);
    perf_events_fini(&reader->events);
    buffer_fini(&reader->unpacked);
    ZSTD_freeDStream(reader->zstd);
    perf_windows_fini(&reader->windows);
    spool_fini(&reader->file);
    free(reader);
}
DEFINE_AUTO(perf_reader);

/* The first version's magic is the same in both byte orders, but its header's size is small. */
static bool is_pipe_layout(struct perf_reader *reader)
{
    struct cursor in = input_peek(reader->input, PIPE_HEADER_BYTES);
    cursor_skip(&in, MAGIC_BYTES);
    uint64_t size = cursor_u64(&in);
    reader->big_endian = size > UINT32_MAX;
    return (reader->big_endian ? __builtin_bswap64(size) : size) == PIPE_HEADER_BYTES;
}

/* The seekable layout ends with the build IDs and the architecture, which the first sample needs.
 * So one that arrives as a stream is put aside whole. */
static bool scan(struct perf_reader *reader, struct error *err)
{
    if (is_pipe_layout(reader))
        return input_skip(reader->input, PIPE_HEADER_BYTES) && perf_scan_stream(reader, err);
    uint64_t start, end;
    reader->queue.file = &reader->file;
    return spool_take_input(&reader->file, reader->input, reader->options->expansion_limit, err) &&
           perf_read_header(reader, &start, &end, err) &&
           (reader->is_folder ? perf_scan_folder : perf_scan_file)(reader, start, end, err);
}

static void describe_fault(const struct perf_reader *reader, struct buffer *fault)
{
    if (reader->shrank)
        buffer_put_text(fault, "cut short while it was read");
    else if (reader->unfinished)
        buffer_put_text(fault, "unfinished, since perf was killed or still runs");
    else if (reader->early_end)
        buffer_printf(fault, "%s at byte %" PRIu64, early_end_name(reader->early_end),
                      reader->end_offset);
    else if (reader->lacks_features || input_is_truncated(reader->input))
        buffer_put_text(fault, "cut short or damaged in its description of the recording");
    if (reader->damaged_records)
        buffer_printf(fault, "%s%" PRIu64 " damaged record%s skipped", fault->size ? ", with " : "",
                      reader->damaged_records, reader->damaged_records == 1 ? "" : "s");
}

static bool report_faults(const struct perf_reader *reader, struct error *err)
{
    const char *name = input_name(reader->input);
    size_t samples = reader->profile->samples.rows;
    if (reader->has_hardware_trace)
        monitor_warn(reader->options->monitor,
                     "%s: holds a hardware trace, which Cairn does not decode; perf inject "
                     "--itrace turns it into samples",
                     name);
    SCOPED(buffer) fault = {0};
    describe_fault(reader, &fault);
    if (!fault.size)
        return !fault.failed || fail_memory(err);
    if (!samples)
        return fail(err, "%s: %s, and no sample is left; record it again", name,
                    buffer_text(&fault));
    monitor_warn(reader->options->monitor, "%s: %s; using the %zu sample%s that could be read",
                 name, buffer_text(&fault), samples, samples == 1 ? "" : "s");
    return true;
}

/* The binaries go first, since the kernel's list may still be on its way. */
static bool symbolize(struct perf_reader *reader, struct error *err)
{
    enum symbolize_depth depth = reader->options->no_inline ? SYMBOLIZE_FUNCTIONS : SYMBOLIZE_LINES;
    pipeline_read_symbols_ahead(reader->pipeline);
    if (!recorded_kernel_set_symbols(&reader->kernel, reader->pipeline, reader->profile, err) ||
        !pipeline_symbolize(reader->pipeline, depth, err))
        return false;
    recorded_kernel_explain(&reader->kernel, reader->profile);
    return profile_drop_stale_frames(reader->profile, err);
}

static bool finish(struct perf_reader *reader, struct error *err)
{
    struct profile *profile = reader->profile;
    perf_events_publish(&reader->events, NULL, profile);
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "perf.data");
    return profile_check(profile, err) && report_faults(reader, err) && symbolize(reader, err);
}

static bool read_perf_data(struct profile *profile, struct input *input,
                           const struct read_options *options, struct error *err)
{
    AUTO(perf_reader) *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(err);
    reader->input = input;
    reader->options = options;
    reader->profile = profile;
    struct pipeline_options pipeline_options = {.search = options->search,
                                                .monitor = options->monitor};
    reader->feed.pipeline = reader->pipeline = pipeline_new(profile, &pipeline_options, err);
    bool ok = reader->pipeline && scan(reader, err) && perf_replay_end(reader, err) &&
              finish(reader, err);
    monitor_finish(options->monitor);
    return ok;
}

const struct format format_perf_data = {
    .name = "perf.data",
    .recognize = recognize,
    .read = read_perf_data,
};
