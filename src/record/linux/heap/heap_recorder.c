#include "record/linux/heap/heap_recorder.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "profile/heap_events.h"
#include "record/linux/heap/preload_folder.h"
#include "record/linux/target/workload.h"

static bool trace_processes(struct heap_recorder *heap, const struct target *target,
                            struct error *err)
{
    SCOPED(buffer) name = {0};
    for (size_t i = 0; i < target->processes.ids.count; i++) {
        pid_t pid = target->processes.ids.items[i];
        bool is_probed = false;
        if (!probe_running_process(&heap->targets, target, i, &is_probed, err))
            return fail_in(err, "cannot trace the heap of process %d, which takes probes", pid);
        if (process_file_read(&name, pid, "comm") && name.size)
            name.size--; /* the newline */
        heap_tracker_add_process(heap->tracker, pid, buffer_text(&name), is_probed);
    }
    return true;
}

/* A command runs even if its heap cannot be traced: those of its children may be. */
static void trace_command(struct heap_recorder *heap, const struct target *target,
                          const char *program)
{
    enum command_allocator found;
    struct error why;
    const char *name = text_base_name(program);
    if (!probe_command(&heap->targets, target, program, &found, &why))
        buffer_printf(&heap->command_note, "%s is static, so its heap takes probes: %s", name,
                      why.message);
    else if (found == ALLOCATOR_PRIVATE)
        buffer_printf(&heap->command_note,
                      "%s has a jemalloc of its own, of which only the mappings are seen; to see "
                      "its blocks, start it and use `sudo cairn record --heap -p PID`",
                      name);
    else if (found == ALLOCATOR_PROBED)
        heap_tracker_add_process(heap->tracker, target->command_pid, name, true);
}

static void describe(const struct heap_recorder *heap, uint64_t period)
{
    SCOPED(buffer) text = {0};
    buffer_put_text(&text,
                    heap->targets.probes ? "probes on the allocator" : "a preloaded library");
    if (period == 1)
        buffer_put_text(&text, "; every allocation");
    else if (period)
        buffer_printf(&text, "; a sample every %s", quantity_bytes((double)period).text);
    else
        buffer_printf(&text, "; every allocation at first, and in the end a sample every %s",
                      quantity_bytes(HEAP_LAST_PERIOD).text);
    profile_set_property(recording_profile(heap->recording), PROPERTY_FACT, "heap",
                         buffer_text(&text));
}

static void begin_interval(void *tracker, struct profile *next)
{
    heap_tracker_begin_interval(tracker, next);
}

bool heap_recorder_init(struct heap_recorder *heap, struct recording *recording,
                        struct pipeline *pipeline, const struct linux_options *options,
                        const struct target *target, struct error *err)
{
    if (!options->heap)
        return true;
    *heap = (struct heap_recorder){
        recording, options->preload, {options->heap_period, pipeline_instruments(pipeline)}};
    heap->targets.instruments->library = heap->preload ? HEAP_LIBRARY_NAME : NULL;
    heap->tracker = heap_tracker_new(pipeline, recording_profile(recording),
                                     heap->preload ? preload_folder_rules(heap->preload) : NULL,
                                     target->start_ns, err);
    if (!heap->tracker || (!options->workload && !trace_processes(heap, target, err)))
        return false;
    if (options->workload)
        trace_command(heap, target, *workload_arguments(options->workload));
    describe(heap, options->heap_period);
    recording_on_rotation(recording, begin_interval, heap->tracker);
    const struct heap_feed_options feeding = {
        heap->preload ? preload_folder_socket(heap->preload) : -1, heap->targets.probes,
        target->start_ns, options->heap_period == 1};
    return (heap->feed = heap_feed_new(&feeding, err));
}

void heap_recorder_fini(struct heap_recorder *heap)
{
    if (heap->preload && heap->tracker)
        preload_folder_close(heap->preload, heap_tracker_list_processes(heap->tracker));
    heap_feed_free(heap->feed);
    heap_probes_free(heap->targets.probes);
    heap_tracker_free(heap->tracker);
    buffer_fini(&heap->command_note);
}

static void note_programs(struct heap_recorder *heap, struct heap_gaps *gaps)
{
    if (heap->command_note.size)
        recording_note(heap->recording, NOTE_HEAP "command", buffer_text(&heap->command_note));
    if (gaps->untraced.size)
        recording_notef(
            heap->recording, NOTE_HEAP "untraced",
            "the heap of%.*s was not traced in %s process%s: %s", (int)gaps->untraced.size - 1,
            buffer_text(&gaps->untraced), quantity_count((int64_t)gaps->untraced_count).text,
            gaps->untraced_count == 1 ? "" : "es",
            heap->targets.probes
                ? "probes need the symbols of its allocator, and do not follow a fork"
                : "nothing can be preloaded into a static, setuid or 32-bit program, or one that "
                  "is started without LD_PRELOAD; try `sudo cairn record --heap -p PID`");
    if (gaps->bypassed.size)
        recording_notef(heap->recording, NOTE_HEAP "own_allocator",
                        "%.*s defines malloc itself, so only its mappings are seen; to see its "
                        "blocks, start it and use `sudo cairn record --heap -p PID`",
                        (int)gaps->bypassed.size - 2, buffer_text(&gaps->bypassed) + 1);
}

static void state_period(const struct heap_recorder *heap, uint64_t period)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, period);
    if (period > 1)
        profile_set_property(recording_profile(heap->recording), PROPERTY_FACT, FACT_HEAP_PERIOD,
                             text);
}

uint64_t heap_recorder_conclude(struct heap_recorder *heap, int64_t end_ns, bool is_last)
{
    if (!heap->tracker)
        return 0;
    struct heap_gaps *gaps = heap_tracker_end_interval(heap->tracker, end_ns, is_last);
    state_period(heap, MAX(heap->targets.period, gaps->longest_period));
    note_programs(heap, gaps);
    if (gaps->lost_samples)
        recording_notef(
            heap->recording, NOTE_HEAP "lost_samples",
            "%s heap samples were lost while Cairn was behind; their bytes stand as [not sampled] "
            "in alloc_space, and are missing from the other events",
            quantity_count((int64_t)gaps->lost_samples).text);
    if (gaps->lost_frees)
        recording_notef(
            heap->recording, NOTE_HEAP "lost_frees",
            "%s frees were lost while Cairn was behind; all that their process held then counts "
            "as freed, so a leak may be missing",
            quantity_count((int64_t)gaps->lost_frees).text);
    return gaps->lost_samples;
}
