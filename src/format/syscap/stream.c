/*
 * From capture to capture in a pipe: each stack copy becomes a sample as it arrives, and every
 * other frame passes through as it is.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "base/numbers.h"
#include "format/syscap/frames.h"
#include "format/syscap/syscap.h"
#include "unwind/walk.h"

enum {
    /* One CPU's frames may come after another's later ones, so a process is kept until so many more
     * have exited. */
    LINGERING_EXITS = 256,
    LONGEST_LOST_STACK = 2,
};

struct stream_counts {
    uint64_t received, lost, deepest;
};

struct streamed_process {
    int32_t pid;
    string_id name;
    int64_t first_seen_ns;
    int64_t exit_ns;
    bool has_exited;
    struct stream_counts counts;
};

struct streamer {
    struct output *out;
    struct profile *profile; /* gets no samples */
    struct pipeline *pipeline;
    VECTOR(struct streamed_process) processes;
    struct map by_pid;                   /* to an index, plus one */
    uint32_t lingering[LINGERING_EXITS]; /* likewise */
    size_t exits;
    struct buffer frame;
    uint64_t addresses[LONGEST_FRAME_STACK];
};

static void streamer_free(struct streamer *streamer)
{
    if (!streamer)
        return;
    buffer_fini(&streamer->frame);
    map_fini(&streamer->by_pid);
    vector_fini(&streamer->processes);
    pipeline_free(streamer->pipeline);
    profile_free(streamer->profile);
    free(streamer);
}
DEFINE_AUTO(streamer);

static struct streamed_process *current_process(const struct streamer *streamer, int32_t pid)
{
    const struct map_entry *entry = map_find(&streamer->by_pid, (uint32_t)pid);
    return entry ? &streamer->processes.items[entry->number - 1] : NULL;
}

/* NULL when memory runs out. */
static struct streamed_process *add_process(struct streamer *streamer,
                                            struct streamed_process process)
{
    struct map_entry *entry = map_put(&streamer->by_pid, (uint32_t)process.pid);
    if (!entry || !vector_push(&streamer->processes, process))
        return NULL;
    entry->number = streamer->processes.count;
    return &streamer->processes.items[entry->number - 1];
}

static void count_sample(struct stream_counts *counts, size_t depth, bool complete)
{
    counts->received++;
    counts->lost += depth <= LONGEST_LOST_STACK && !complete;
    counts->deepest = MAX(counts->deepest, depth);
}

static void unwind_copy(struct streamer *streamer, const struct raw_sample *sample,
                        struct stream_counts *counts)
{
    const struct unwind_frames *frames = NULL;
    size_t depth = sample->has_address;
    streamer->addresses[0] = sample->address;
    if (sample->regs) {
        streamer->profile->arch = sample->regs->arch;
        frames = pipeline_unwind(streamer->pipeline, sample);
    }
    if (frames)
        depth = MIN(frames->count, LONGEST_FRAME_STACK);
    for (size_t i = 0; frames && i < depth; i++)
        streamer->addresses[i] = frames->items[i].runtime_addr;
    count_sample(counts, depth, frames && frames->end == WALK_COMPLETE);
    capture_sample_put(&streamer->frame, sample->task, sample->cpu, streamer->addresses, depth);
    output_buffer(streamer->out, &streamer->frame);
}

static void follow_exit(struct streamer *streamer, struct streamed_process *process,
                        int64_t time_ns)
{
    process->has_exited = true;
    process->exit_ns = time_ns;
    uint32_t *slot = &streamer->lingering[streamer->exits++ % LINGERING_EXITS];
    const struct streamed_process *oldest = *slot ? &streamer->processes.items[*slot - 1] : NULL;
    if (oldest && oldest == current_process(streamer, oldest->pid))
        pipeline_exit(streamer->pipeline, (struct task){oldest->exit_ns, oldest->pid, oldest->pid});
    *slot = (uint32_t)(process - streamer->processes.items) + 1;
}

/* A fork that comes after its child's own frames must not undo them. */
static bool follow_fork(struct streamer *streamer, const struct capture_frame *frame,
                        string_id parent_name)
{
    struct cursor body = frame->body;
    struct streamed_process child = {(int32_t)cursor_u32(&body), parent_name, frame->time_ns};
    const struct streamed_process *known = current_process(streamer, child.pid);
    if (child.pid <= 0 || (known && known->first_seen_ns >= frame->time_ns))
        return true;
    capture_frame_replay(streamer->pipeline, frame);
    return add_process(streamer, child);
}

static bool follow(struct streamer *streamer, const struct capture_frame *frame,
                   struct streamed_process *process)
{
    struct cursor body = frame->body;
    char name[PROCESS_NAME_BYTES];
    if (frame->type == FRAME_FORK)
        return follow_fork(streamer, frame, process->name);
    if (frame->type == FRAME_EXIT && !process->has_exited)
        follow_exit(streamer, process, frame->time_ns);
    if (frame->type == FRAME_MAP)
        capture_frame_replay(streamer->pipeline, frame);
    if (frame->type == FRAME_PROCESS) {
        capture_process_name(name, cursor_string(&body));
        process->name = profile_intern_string(streamer->profile, name);
    }
    return true;
}

/* False when memory runs out. A type 18 that is no stack copy belongs to somebody else. */
static bool pass_frame(struct streamer *streamer, const struct capture_frame *frame,
                       const uint8_t *bytes)
{
    struct capture_sample decoded;
    bool is_sample = (frame->type == FRAME_SAMPLE || frame->type == FRAME_STACK_COPY) &&
                     capture_sample_read(&decoded, frame);
    if (!is_sample || frame->type != FRAME_STACK_COPY)
        output_write(streamer->out, bytes, frame->size);
    if (!is_sample && (frame->type < FRAME_MAP || frame->type > FRAME_EXIT))
        return true;

    struct streamed_process *process = current_process(streamer, frame->pid);
    if (!process)
        process = add_process(streamer, (struct streamed_process){frame->pid, 0, frame->time_ns});
    if (!process || !is_sample)
        return process && follow(streamer, frame, process);
    if (frame->type == FRAME_STACK_COPY)
        unwind_copy(streamer, &decoded.sample, &process->counts);
    else
        count_sample(&process->counts, cursor_left(&decoded.addresses) / sizeof(uint64_t), false);
    return true;
}

/* What has been written goes out before each wait for more. */
static bool next_frame(struct streamer *streamer, struct input *input, struct capture_frame *frame,
                       enum frame_status *status, struct error *err)
{
    for (size_t wanted = 0;; wanted = frame->size) {
        struct cursor in = input_peek(input, wanted);
        in.big_endian = streamer->frame.big_endian;
        *status = capture_frame_read(frame, in);
        if (*status != FRAME_CUT || cursor_left(&in) < wanted)
            return input_check(input, err);
        if (!output_flush(streamer->out, err))
            return false;
    }
}

static bool pass_frames(struct streamer *streamer, struct input *input,
                        const struct monitor *monitor, struct error *err)
{
    struct capture_frame frame;
    enum frame_status status;
    for (;; input_skip(input, frame.size)) {
        if (!next_frame(streamer, input, &frame, &status, err))
            return false;
        if (status != FRAME_WHOLE)
            break;
        if (!pass_frame(streamer, &frame, input_peek(input, 0).next))
            return fail_memory(err);
        if (!profile_check(streamer->profile, err))
            return false;
    }
    struct cursor rest = input_peek(input, 0);
    if (cursor_left(&rest) || input_is_truncated(input))
        monitor_warn(monitor, "%s: %s at byte %" PRIu64 "; the frames before that were passed on",
                     input_name(input), status == FRAME_CUT ? "cut short" : "damaged",
                     input_offset(input));
    return true;
}

/* Frames change their sizes, so the header's pointer to an index would be wrong. */
static bool pass_header(struct streamer *streamer, struct input *input, struct error *err)
{
    struct capture_header header;
    struct cursor in = input_peek(input, CAPTURE_HEADER_BYTES);
    if (!capture_header_read(&header, in, input_name(input), err))
        return false;
    uint8_t bytes[CAPTURE_HEADER_BYTES];
    cursor_copy(&in, bytes, sizeof bytes);
    memset(bytes + CAPTURE_INDEX_OFFSET, 0, sizeof(uint64_t));
    output_write(streamer->out, bytes, sizeof bytes);
    streamer->frame.big_endian = header.big_endian;
    return input_skip(input, sizeof bytes);
}

static void say_counts(const struct monitor *monitor, const char *subject,
                       struct stream_counts counts)
{
    monitor_say(monitor,
                "%s: %" PRIu64 " received, %" PRIu64 " lost (%.1f%%), deepest stack %" PRIu64,
                subject, counts.received, counts.lost,
                100 * share_of((double)counts.lost, (double)counts.received), counts.deepest);
}

static void say_summary(const struct streamer *streamer, const struct monitor *monitor)
{
    char subject[256];
    struct stream_counts total = {0};
    size_t sampled = 0;
    for (size_t i = 0; i < streamer->processes.count; i++) {
        const struct streamed_process *process = &streamer->processes.items[i];
        if (!process->counts.received)
            continue;
        snprintf(subject, sizeof subject, "process %d%s%s", process->pid, process->name ? " " : "",
                 profile_text(streamer->profile, process->name));
        say_counts(monitor, subject, process->counts);
        total.received += process->counts.received;
        total.lost += process->counts.lost;
        total.deepest = MAX(total.deepest, process->counts.deepest);
        sampled++;
    }
    snprintf(subject, sizeof subject, "total of %zu process%s", sampled, sampled == 1 ? "" : "es");
    say_counts(monitor, subject, total);
}

bool syscap_stream(struct input *input, struct output *out, const struct read_options *options,
                   struct error *err)
{
    AUTO(streamer) *streamer = calloc(1, sizeof *streamer);
    if (!streamer)
        return fail_memory(err);
    struct pipeline_options setup = {.search = options->search, .monitor = options->monitor};
    streamer->out = out;
    streamer->profile = profile_new(err);
    streamer->pipeline = streamer->profile ? pipeline_new(streamer->profile, &setup, err) : NULL;
    if (!streamer->pipeline || !pass_header(streamer, input, err) ||
        !pass_frames(streamer, input, options->monitor, err))
        return false;
    say_summary(streamer, options->monitor);
    return true;
}
