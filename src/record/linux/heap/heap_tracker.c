#include "record/linux/heap/heap_tracker.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "os/kernel_tasks.h"
#include "record/linux/heap/live_blocks.h"
#include "record/linux/heap/sent_stack.h"

/* Records behind one that a thread never finished come only after their process's exit. */
#define LINGER_NS (200 * NS_PER_MS)
/* A process that has sent nothing for less than this may just not have got that far. */
#define STARTING_NS (200 * NS_PER_MS)
#define LARGEST_BLOCK (UINT64_C(1) << 48)
/* A block that is this sure to be sampled counts as exact. */
#define CERTAINTY (1 - 1e-6)

enum { LONGEST_NAME_LIST = 120 };

struct heap_process {
    int32_t pid;
    char name[TASK_NAME_BYTES + 1];
    int64_t start_ns, exit_ns;
    bool is_execed; /* and not just forked */
    bool is_probed, has_library, is_bypassed;
    bool has_foreign_tids; /* those of another PID namespace */
    struct sent_stacks stacks;
    struct live_blocks live;
};

struct open_run {
    const struct heap_run *run;
    uint32_t offset, prefetched;
    int64_t time_ns; /* of the record at `offset`; or of the run's end */
};

struct heap_tracker {
    struct row_writer writer;
    struct map processes;                 /* by PID */
    VECTOR(struct heap_process *) exited; /* in time order, and still in the map */
    VECTOR(struct open_run) runs;
    struct heap_gaps gaps;
    uint64_t draws;
    struct rule_bucket *rules;
    struct stack_memo memo;
};

static void check_memory(const struct heap_tracker *tracker, bool ok)
{
    if (!ok)
        tracker->writer.profile->failure = PROFILE_NO_MEMORY;
}

/* Processes. */

static struct heap_process *find_process(const struct heap_tracker *tracker, int32_t pid)
{
    return map_pointer(&tracker->processes, (uint32_t)pid);
}

static void list_name(struct buffer *names, const char *name)
{
    char entry[TASK_NAME_BYTES + sizeof " , "];
    snprintf(entry, sizeof entry, " %s,", name);
    if (names->size < LONGEST_NAME_LIST && !strstr(buffer_text(names), entry))
        buffer_put_text(names, entry);
}

static void note_gaps(struct heap_tracker *tracker, const struct heap_process *process,
                      int64_t now_ns)
{
    bool had_time_to_connect =
        (process->is_execed && process->exit_ns) ||
        (process->exit_ns ? process->exit_ns : now_ns) - process->start_ns > STARTING_NS;
    if (process->is_probed)
        return;
    if (process->is_bypassed)
        list_name(&tracker->gaps.bypassed, process->name);
    if (process->has_library || !had_time_to_connect)
        return;
    list_name(&tracker->gaps.untraced, process->name);
    tracker->gaps.untraced_count++;
}

static void free_process(struct heap_process *process)
{
    live_blocks_fini(&process->live);
    sent_stacks_fini(&process->stacks);
    free(process);
}

static void end_process(struct heap_tracker *tracker, struct heap_process *process, int64_t time_ns)
{
    if (!process || process->exit_ns)
        return;
    process->exit_ns = time_ns;
    live_blocks_end(&process->live);
    check_memory(tracker, vector_push(&tracker->exited, process));
}

static void forget_exited(struct heap_tracker *tracker, int64_t before_ns)
{
    struct heap_process **exited = tracker->exited.items;
    size_t count = 0;
    for (; count < tracker->exited.count && exited[count]->exit_ns < before_ns; count++) {
        struct heap_process *process = exited[count];
        if (find_process(tracker, process->pid) == process)
            map_remove(&tracker->processes, (uint32_t)process->pid);
        note_gaps(tracker, process, process->exit_ns);
        row_writer_flush(&tracker->writer);
        free_process(process);
    }
    vector_remove(&tracker->exited, 0, count);
}

/* In place of any that had the PID. NULL on failure. */
static struct heap_process *start_process(struct heap_tracker *tracker, struct task task,
                                          const char *name)
{
    end_process(tracker, find_process(tracker, task.pid), task.time_ns);
    AUTO_FREE struct heap_process *process = malloc(sizeof *process);
    struct map_entry *entry = process ? map_put(&tracker->processes, (uint32_t)task.pid) : NULL;
    check_memory(tracker, entry);
    if (!entry)
        return NULL;
    *process =
        (struct heap_process){task.pid, .start_ns = task.time_ns, .live = {&tracker->writer}};
    snprintf(process->name, sizeof process->name, "%s", name);
    return entry->pointer = TAKE(process);
}

void heap_tracker_add_process(struct heap_tracker *tracker, int32_t pid, const char *name,
                              bool is_probed)
{
    struct heap_process *process = start_process(tracker, (struct task){0, pid}, name);
    if (process)
        process->is_probed = is_probed;
}

void heap_tracker_note_fork(struct heap_tracker *tracker, struct task child, int32_t parent_pid)
{
    const struct heap_process *parent = tracker ? find_process(tracker, parent_pid) : NULL;
    if (parent)
        start_process(tracker, child, parent->name);
}

void heap_tracker_note_exec(struct heap_tracker *tracker, struct task task, const char *name)
{
    if (!tracker)
        return;
    struct heap_process *earlier = find_process(tracker, task.pid);
    /* A command's probes are in its first program. In a later one, only a record proves them. */
    bool is_probed = earlier && earlier->is_probed && !earlier->is_execed;
    if (earlier && !earlier->is_execed)
        earlier->start_ns = task.time_ns; /* it was only forked for this */
    struct heap_process *process = start_process(tracker, task, name);
    if (process) {
        process->is_execed = true;
        process->is_probed = is_probed;
    }
}

void heap_tracker_note_exit(struct heap_tracker *tracker, struct task task)
{
    if (tracker)
        end_process(tracker, find_process(tracker, task.pid), task.time_ns);
}

/* Records. */

/* Sums stay unbiased. */
static int64_t round_stochastically(struct heap_tracker *tracker, double weight)
{
    uint64_t draw = hash_mix(0, hash_mix((uint64_t)tracker->writer.now_ns, ++tracker->draws));
    return (int64_t)fmin(weight + (double)(draw >> 44) / (1 << 20), (double)LARGEST_BLOCK);
}

/* Horvitz-Thompson: a block that is sampled with probability P stands for 1 / P blocks. Its
 * variance is its weight times `*period`, which is rounded up to one of a few values, so that like
 * blocks share their rows. */
static struct holding weigh(struct heap_tracker *tracker, const struct heap_sample *sample,
                            int64_t *period)
{
    double size = (double)sample->record.bytes, periods = (size + 1) / (double)sample->period;
    double chance = sample->period == 1 ? 1 : sample->is_linear ? periods : -expm1(-periods);
    *period = 0;
    if (chance >= CERTAINTY)
        return (struct holding){(int64_t)size, 1, 1};
    double spread = (size + 1) / chance * (1 - chance);
    for (*period = (int64_t)sample->period; *period > 1 && (double)*period >= 2 * spread;)
        *period = (*period + 1) / 2;
    return (struct holding){round_stochastically(tracker, size / chance),
                            round_stochastically(tracker, 1 / chance), 1};
}

static bool is_sound(const struct heap_sample *sample)
{
    const struct heap_record *record = &sample->record;
    return record->size >= sizeof *sample && sample->period && sample->period < LARGEST_BLOCK &&
           record->bytes < LARGEST_BLOCK && record->address < UINT64_MAX - LARGEST_BLOCK &&
           (record->kind == HEAP_ALLOCATION || (sample->period == 1 && record->bytes));
}

static void take_sample(struct heap_tracker *tracker, struct heap_process *process,
                        const struct heap_sample *sample)
{
    struct row_writer *writer = &tracker->writer;
    const struct task task = {writer->now_ns, process->pid,
                              process->has_foreign_tids || sample->tid <= 0 ? process->pid
                                                                            : sample->tid};
    tracker->gaps.longest_period = MAX(tracker->gaps.longest_period, sample->period);
    struct sample row;
    if (pipeline_is_paused(writer->pipeline, task.time_ns) ||
        !sent_stacks_describe(&process->stacks, &tracker->memo, writer->pipeline, sample, task,
                              &row)) {
        check_memory(tracker, !process->stacks.is_out_of_memory);
        return;
    }
    uint64_t address = sample->record.address;
    bool is_mapping = sample->record.kind == HEAP_MAPPING;
    if (is_mapping)
        live_blocks_unmap(&process->live, address, sample->record.bytes);
    else
        live_blocks_free(&process->live, address, false);
    int64_t period;
    struct live_block block = {.holding = weigh(tracker, sample, &period)};
    if ((block.cohort = row_writer_allocate(writer, &row, task, period, block.holding)))
        (is_mapping ? live_blocks_add_mapping : live_blocks_add)(&process->live, address, block);
}

/* The records of its fork or exec may have been lost. The ring of a process outside the target is
 * ignored. */
static void take_start(struct heap_tracker *tracker, int32_t pid, const struct heap_start *start)
{
    if (start->record.size < sizeof *start || !pipeline_process(tracker->writer.pipeline, pid))
        return;
    struct heap_process *process = find_process(tracker, pid);
    if ((!process || process->has_library) &&
        !(process = start_process(tracker, (struct task){tracker->writer.now_ns, pid}, "")))
        return;
    process->has_library = true;
    process->is_bypassed = start->is_bypassed;
    process->has_foreign_tids = start->pid != pid;
    process->stacks.rules = (struct published_rules){tracker->rules, start->space};
    process->stacks.library_start = start->record.address;
    process->stacks.library_size = start->record.bytes;
}

static void take_record(struct heap_tracker *tracker, const struct heap_run *run,
                        const struct heap_record *record)
{
    if (record->kind == HEAP_START) {
        take_start(tracker, run->pid, (const struct heap_start *)record);
        return;
    }
    struct heap_process *process =
        find_process(tracker, run->pid ? run->pid : (int32_t)record->seal);
    if (!process || process->has_library != (run->pid != 0))
        return;
    process->is_probed |= !run->pid;
    if ((record->kind == HEAP_ALLOCATION || record->kind == HEAP_MAPPING) &&
        is_sound((const struct heap_sample *)record))
        take_sample(tracker, process, (const struct heap_sample *)record);
    else if (record->kind == HEAP_FREE || record->kind == HEAP_TEMPORARY_FREE)
        live_blocks_free(&process->live, record->address, record->kind == HEAP_TEMPORARY_FREE);
    else if (record->kind == HEAP_UNMAPPING)
        live_blocks_unmap(&process->live, record->address, record->bytes);
}

/* Which block a lost free was of is not known, so none may go on to pass for a leak. */
static void take_losses_of(struct heap_tracker *tracker, struct heap_process *process,
                           struct heap_losses *lost, bool lacks_frees)
{
    struct row_writer *writer = &tracker->writer;
    if (lacks_frees)
        live_blocks_free_all(&process->live);
    if (!pipeline_process(writer->pipeline, process->pid))
        return;
    if (lost->bytes)
        pipeline_add_not_sampled(writer->pipeline, (struct task){writer->now_ns, process->pid},
                                 writer->events.ids[ALLOC_SPACE],
                                 (int64_t)MIN(lost->bytes, LARGEST_BLOCK));
    lost->bytes = 0;
}

static void take_losses(struct heap_tracker *tracker, const struct heap_run *run)
{
    struct heap_losses lost = run->lost;
    struct heap_process *process = find_process(tracker, run->pid);
    bool lacks_frees = lost.frees || run->follows_lost_frees;
    if ((!lost.samples && !lost.bytes && !lacks_frees) || (run->pid && !process))
        return;
    if (process)
        take_losses_of(tracker, process, &lost, lacks_frees);
    for (struct map_entry *entry = NULL;
         !process && (entry = map_next(&tracker->processes, entry));)
        if (((struct heap_process *)entry->pointer)->is_probed)
            take_losses_of(tracker, entry->pointer, &lost, lacks_frees);
    const struct loss loss = {tracker->writer.now_ns, .count = MIN(lost.samples, UINT32_MAX),
                              .cpu = CPU_UNKNOWN};
    tracker->gaps.lost_samples += loss.count;
    tracker->gaps.lost_frees += MIN(lost.frees, UINT32_MAX);
    if (loss.count)
        pipeline_add_loss(tracker->writer.pipeline, loss);
}

/* Runs. */

/* NULL at the run's end, or where it is damaged. */
static const struct heap_record *record_at(const struct heap_run *run, uint32_t offset)
{
    const struct heap_record *record = (const void *)((const char *)(run + 1) + offset);
    uint32_t room = run->size - offset;
    return room >= sizeof *record && heap_record_fits(record->size, room) ? record : NULL;
}

static void find_time(struct open_run *open)
{
    const struct heap_record *record = record_at(open->run, open->offset);
    int64_t last_ns = open->run->until_ns - 1;
    open->time_ns = record ? MIN(MAX(record->time_ns, open->time_ns), last_ns) : last_ns;
}

static void prefetch_blocks(const struct heap_tracker *tracker, struct open_run *open)
{
    enum { AHEAD_BYTES = 2048 };
    if (open->prefetched > open->offset + AHEAD_BYTES / 2)
        return;
    const struct heap_process *process = find_process(tracker, open->run->pid);
    for (const struct heap_record *record;
         process && open->prefetched < open->offset + AHEAD_BYTES &&
         (record = record_at(open->run, open->prefetched));
         open->prefetched += record->size)
        map_prefetch(&process->live.blocks, record->address);
}

void heap_tracker_add_run(struct heap_tracker *tracker, const struct heap_run *run)
{
    struct open_run open = {run, .time_ns = run->since_ns};
    find_time(&open);
    check_memory(tracker, vector_push(&tracker->runs, open));
}

/* Takes records from the earliest run, for as long as it is that. False if none is before then. */
static bool take_earliest(struct heap_tracker *tracker, int64_t before_ns)
{
    struct open_run *first = NULL, *end = tracker->runs.items + tracker->runs.count;
    for (struct open_run *open = tracker->runs.items; open < end; open++) {
        if (first && open->time_ns >= first->time_ns) {
            before_ns = MIN(before_ns, open->time_ns + 1);
            continue;
        }
        before_ns = first ? MIN(before_ns, first->time_ns + 1) : before_ns;
        first = open;
    }
    if (!first || first->time_ns >= before_ns)
        return false;
    for (; first->time_ns < before_ns; find_time(first)) {
        const struct heap_record *record = record_at(first->run, first->offset);
        row_writer_advance(&tracker->writer, first->time_ns);
        if (!record) {
            take_losses(tracker, first->run);
            vector_remove(&tracker->runs, (size_t)(first - tracker->runs.items), 1);
            break;
        }
        prefetch_blocks(tracker, first);
        take_record(tracker, first->run, record);
        first->offset += record->size;
    }
    return true;
}

void heap_tracker_advance(struct heap_tracker *tracker, int64_t time_ns)
{
    if (!tracker)
        return;
    while (tracker->runs.count && take_earliest(tracker, time_ns))
        continue;
    forget_exited(tracker, time_ns - LINGER_NS);
    if (time_ns >= tracker->writer.slice_end_ns)
        row_writer_flush(&tracker->writer);
}

/* The whole. */

struct heap_tracker *heap_tracker_new(struct pipeline *pipeline, struct profile *profile,
                                      struct rule_bucket *rules, int64_t start_ns,
                                      struct error *err)
{
    struct heap_tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker)
        return as_null(fail_memory(err));
    tracker->writer = (struct row_writer){pipeline, profile, heap_events_add(profile)};
    tracker->rules = rules;
    row_writer_begin(&tracker->writer, start_ns);
    return tracker;
}

void heap_tracker_free(struct heap_tracker *tracker)
{
    if (!tracker)
        return;
    for (size_t i = 0; i < tracker->exited.count; i++)
        if (find_process(tracker, tracker->exited.items[i]->pid) != tracker->exited.items[i])
            free_process(tracker->exited.items[i]);
    for (struct map_entry *entry = NULL; (entry = map_next(&tracker->processes, entry));)
        free_process(entry->pointer);
    row_writer_fini(&tracker->writer);
    map_fini(&tracker->processes);
    vector_fini(&tracker->exited);
    vector_fini(&tracker->runs);
    buffer_fini(&tracker->gaps.untraced);
    buffer_fini(&tracker->gaps.bypassed);
    free(tracker);
}

struct heap_gaps *heap_tracker_end_interval(struct heap_tracker *tracker, int64_t end_ns,
                                            bool is_last)
{
    forget_exited(tracker, INT64_MAX);
    for (struct map_entry *entry = NULL; (entry = map_next(&tracker->processes, entry));)
        note_gaps(tracker, entry->pointer, end_ns);
    if (is_last)
        row_writer_flush(&tracker->writer);
    else
        row_writer_end_interval(&tracker->writer, end_ns);
    return &tracker->gaps;
}

void heap_tracker_begin_interval(struct heap_tracker *tracker, struct profile *next)
{
    buffer_clear(&tracker->gaps.untraced);
    buffer_clear(&tracker->gaps.bypassed);
    tracker->gaps.untraced_count = tracker->gaps.lost_samples = tracker->gaps.lost_frees = 0;
    memset(&tracker->memo, 0, sizeof tracker->memo);
    row_writer_begin_interval(&tracker->writer, next);
}

struct id_list heap_tracker_list_processes(const struct heap_tracker *tracker)
{
    struct id_list running = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&tracker->processes, entry));)
        if (!((struct heap_process *)entry->pointer)->exit_ns)
            (void)vector_push(&running.ids, (int)entry->key);
    return running;
}
