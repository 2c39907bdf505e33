/*
 * A Sysprof capture becomes a profile in two passes, since its names come last and its frames are
 * not in time order. The first takes the names and queues the places of the other frames.
 */
#include "format/syscap/syscap.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "format/common/import.h"
#include "format/common/spool.h"
#include "format/syscap/embedded.h"
#include "format/syscap/frames.h"
#include "perf_event/ordered_events.h"

enum { BLOCK_BYTES = 128 * 1024, FRAMES_PER_STEP = 1024 };

struct capture_reader {
    const char *name;
    const struct read_options *options;
    struct profile *profile;
    struct pipeline *pipeline;
    struct capture_header header;

    struct spool file;
    struct spool_window window;
    struct order order;
    VECTOR(struct order_item) mappings;
    struct map forked; /* the pids of processes that start during the capture */
    struct embedded_names names;

    enum frame_status end;
    uint64_t end_offset, damaged_frames;
    bool has_samples, has_allocations;
    event_id samples, allocations;
    uint64_t chain[LONGEST_FRAME / sizeof(uint64_t)];
};

static void capture_reader_free(struct capture_reader *reader)
{
    if (!reader)
        return;
    embedded_names_fini(&reader->names);
    map_fini(&reader->forked);
    vector_fini(&reader->mappings);
    order_fini(&reader->order);
    spool_window_fini(&reader->window);
    spool_fini(&reader->file);
    pipeline_free(reader->pipeline);
    free(reader);
}
DEFINE_AUTO(capture_reader);

/* False, with the reason noted, unless a whole frame is there. */
static bool load_frame(struct capture_reader *reader, uint64_t offset, size_t size, size_t ahead,
                       struct capture_frame *frame)
{
    enum frame_status status = FRAME_CUT;
    frame->size = (uint16_t)size;
    for (int attempt = 0; attempt < 2 && status == FRAME_CUT; attempt++) {
        struct cursor in = spool_peek(&reader->file, &reader->window, offset, frame->size, ahead);
        in.big_endian = reader->header.big_endian;
        status = capture_frame_read(frame, in);
    }
    if (status != FRAME_WHOLE && (!reader->end || offset < reader->end_offset)) {
        reader->end = status;
        reader->end_offset = offset;
    }
    return status == FRAME_WHOLE;
}

static bool is_sample(uint8_t type)
{
    return type == FRAME_SAMPLE || type == FRAME_STACK_COPY || type == FRAME_ALLOCATION;
}

/* False when memory runs out. */
static bool scan_frame(struct capture_reader *reader, const struct capture_frame *frame,
                       uint64_t offset)
{
    struct order_item item = {frame->time_ns, .offset = offset, frame->size};
    struct cursor body = frame->body;
    if (frame->type == FRAME_JITMAP || frame->type == FRAME_FILE_CHUNK)
        reader->damaged_frames += !embedded_names_take(&reader->names, reader->pipeline, frame);
    if (frame->type == FRAME_MAP && !vector_push(&reader->mappings, item))
        return false;
    if (frame->type == FRAME_FORK && !map_put(&reader->forked, cursor_u32(&body)))
        return false;
    reader->has_samples |= frame->type == FRAME_SAMPLE || frame->type == FRAME_STACK_COPY;
    reader->has_allocations |= frame->type == FRAME_ALLOCATION;
    bool is_timed =
        is_sample(frame->type) || (frame->type >= FRAME_MAP && frame->type <= FRAME_EXIT);
    return !is_timed || order_push(&reader->order, item);
}

static bool scan(struct capture_reader *reader, struct error *err)
{
    struct capture_frame frame;
    for (uint64_t offset = CAPTURE_HEADER_BYTES;
         offset < spool_size(&reader->file) &&
         load_frame(reader, offset, FRAME_HEADER_BYTES, BLOCK_BYTES, &frame);
         offset += frame.size)
        if (!scan_frame(reader, &frame, offset))
            return fail_memory(err);
    return embedded_names_load(&reader->names, reader->pipeline, reader->header.big_endian,
                               reader->name, reader->options, err);
}

static int latest_first(const void *left, const void *right)
{
    const struct order_item *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                    : COMPARE(b->offset, a->offset);
}

/* Sysprof dates the mappings of a process that was already running by when it read them, which may
 * be after its first samples. So the earliest at each address holds from the start. */
static void backdate_mappings(struct capture_reader *reader)
{
    vector_sort(&reader->mappings, latest_first);
    for (size_t i = 0; i < reader->mappings.count; i++) {
        const struct order_item *item = &reader->mappings.items[i];
        struct capture_frame frame;
        if (load_frame(reader, item->offset, item->size, 0, &frame) &&
            !map_find(&reader->forked, (uint32_t)frame.pid)) {
            frame.time_ns = 0;
            capture_frame_replay(reader->pipeline, &frame);
        }
    }
}

static void add_events(struct capture_reader *reader)
{
    if (reader->has_samples || !reader->has_allocations)
        reader->samples = import_event(reader->profile, "samples", UNIT_COUNT, (struct event){0});
    if (reader->has_allocations)
        reader->allocations =
            import_event(reader->profile, ALLOCATIONS_EVENT, UNIT_BYTES, (struct event){0});
}

/* The window moves on before a worker has unwound the copy. */
static bool keep_stack(struct capture_reader *reader, struct stack_memory *stack)
{
    uint8_t *copy = pipeline_buffer(reader->pipeline, stack->size);
    if (copy && stack->size)
        stack->bytes = memcpy(copy, stack->bytes, stack->size);
    return copy;
}

static bool replay_sample(struct capture_reader *reader, const struct capture_frame *frame)
{
    struct capture_sample decoded;
    struct raw_sample *sample = &decoded.sample;
    if (!capture_sample_read(&decoded, frame))
        return false;
    sample->event = frame->type == FRAME_ALLOCATION ? reader->allocations : reader->samples;
    sample->callchain = reader->chain;
    while (cursor_left(&decoded.addresses)) {
        uint64_t address = cursor_u64(&decoded.addresses);
        if (!is_inlined_address(address))
            reader->chain[sample->callchain_length++] =
                embedded_names_address(&reader->names, address);
    }
    if (sample->regs)
        reader->profile->arch = sample->regs->arch;
    if (sample->stack && !keep_stack(reader, &decoded.stack))
        reader->profile->failure = PROFILE_NO_MEMORY;
    else if (sample->weight > 0)
        pipeline_submit(reader->pipeline, sample);
    return true;
}

static bool replay(struct capture_reader *reader, struct error *err)
{
    uint64_t total = order_count(&reader->order), next_offset = 0;
    struct order_item item;
    for (uint64_t done = 0; order_pop(&reader->order, INT64_MAX, &item); done++) {
        /* Reading ahead pays only where the frames come in the file's order. */
        size_t ahead = item.offset == next_offset ? BLOCK_BYTES / 16 : 0;
        next_offset = item.offset + item.size;
        struct capture_frame frame;
        if (load_frame(reader, item.offset, item.size, ahead, &frame))
            reader->damaged_frames +=
                !(is_sample(frame.type) ? replay_sample(reader, &frame)
                                        : capture_frame_replay(reader->pipeline, &frame));
        if (done % FRAMES_PER_STEP == 0 &&
            !(profile_check(reader->profile, err) &&
              monitor_step(reader->options->monitor, "reading", done, total, err)))
            return false;
    }
    pipeline_flush(reader->pipeline);
    return spool_window_check(&reader->window, reader->name, err);
}

static bool report_faults(const struct capture_reader *reader, bool was_cut, struct error *err)
{
    const struct monitor *monitor = reader->options->monitor;
    size_t samples = reader->profile->samples.rows;
    if (reader->damaged_frames)
        monitor_warn(monitor, "%s: %" PRIu64 " damaged frame%s skipped", reader->name,
                     reader->damaged_frames, reader->damaged_frames == 1 ? "" : "s");
    if (!reader->end && !was_cut)
        return true;
    const char *fault = reader->end == FRAME_DAMAGED ? "damaged" : "cut short";
    uint64_t offset = reader->end ? reader->end_offset : spool_size(&reader->file);
    if (!samples)
        return fail(err, "%s: %s at byte %" PRIu64 ", and no sample is left; record it again",
                    reader->name, fault, offset);
    monitor_warn(monitor, "%s: %s at byte %" PRIu64 "; using the %zu sample%s that could be read",
                 reader->name, fault, offset, samples, samples == 1 ? "" : "s");
    return true;
}

static void describe(struct capture_reader *reader)
{
    const struct capture_header *header = &reader->header;
    struct profile *profile = reader->profile;
    profile->has_times = true;
    profile->wall_start_ns = header->wall_start_ns;
    if (header->start_ns) {
        pipeline_set_origin(reader->pipeline, header->start_ns);
        profile->duration_ns = MAX(header->end_ns - header->start_ns, 0);
    }
    profile_set_property(profile, PROPERTY_FACT, FACT_FORMAT, "Sysprof capture");
}

static bool read_capture(struct capture_reader *reader, struct input *input, struct error *err)
{
    const struct read_options *options = reader->options;
    if (!capture_header_read(&reader->header, input_peek(input, CAPTURE_HEADER_BYTES), reader->name,
                             err) ||
        !spool_take_input(&reader->file, input, options->expansion_limit, err))
        return false;
    describe(reader);
    if (!scan(reader, err))
        return false;
    add_events(reader);
    backdate_mappings(reader);
    return profile_check(reader->profile, err) && replay(reader, err) &&
           report_faults(reader, input_is_truncated(input), err) &&
           pipeline_symbolize(reader->pipeline,
                              options->no_inline ? SYMBOLIZE_FUNCTIONS : SYMBOLIZE_LINES, err);
}

static bool syscap_read(struct profile *profile, struct input *input,
                        const struct read_options *options, struct error *err)
{
    AUTO(capture_reader) *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(err);
    reader->name = input_name(input);
    reader->options = options;
    reader->profile = profile;
    struct pipeline_options setup = {.search = options->search, .monitor = options->monitor};
    reader->pipeline = pipeline_new(profile, &setup, err);
    bool ok = reader->pipeline && read_capture(reader, input, err);
    monitor_finish(options->monitor);
    return ok;
}

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    return cursor_starts_with(head, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)) ? MATCH_MAGIC
                                                                          : MATCH_NONE;
}

const struct format format_syscap = {
    .name = "syscap",
    .endings = (const char *const[]){".syscap", NULL},
    .binary = true,
    .one_event = true,
    .extra_events = (const char *const[]){ALLOCATIONS_EVENT, "alloc_space", "inuse_space", NULL},
    .recognize = recognize,
    .read = syscap_read,
    .write = syscap_write,
    .stream = syscap_stream,
};
