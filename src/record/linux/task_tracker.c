#include "record/linux/task_tracker.h"

#include "os/clock.h"
#include "record/linux/events/event_parse.h"
#include "record/linux/target/synthesize.h"

/* CPU clocks are read at an interval between these, and as soon as a process exits, so that what
 * the total has gained can be charged to it. The interval is the last reading's cost times a
 * factor, which bounds the share of a core. A process's last reading must come before the pipeline
 * has forgotten it. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (250 * NS_PER_MS)
enum { INTERVAL_PER_COST = 200, INTERVAL_PER_COST_AT_EXIT = 25 };

struct tracked_process {
    pid_t pid;
    bool has_forked;         /* a process */
    int64_t earlier_ns;      /* its CPU time before the recording */
    int64_t its_children_ns; /* that of the children that it has reaped */
};

struct task_tracker {
    struct evlist *evlist;
    struct pipeline *pipeline;
    bool stops_swaps, reads_clocks, reads_children;
    struct map swap_stoppers; /* by thread that has forked: an event's descriptor plus 1, or 0 */
    struct map creators;      /* by thread: the one that forked it, if that had no such event */
    struct map bare_execs;    /* the PIDs that have mapped nothing since their exec */
    VECTOR(struct tracked_process) processes;
    struct map parents; /* the PIDs that have forked a process since the last reading */
    int64_t next_reading_ns, next_reading_at_exit_ns;
    bool has_unread_exit;

    struct id_list left_out; /* the children that are not of the target, and not yet reaped */
    bool reaped_left_out;    /* at the last reading */
    int64_t foreign_ns;      /* what the clocks hold that is not of the recording */
    int64_t by_clocks_ns;    /* at the last reading */
};

static bool add_target(struct task_tracker *tracker, const struct target *target)
{
    for (size_t i = 0; i < target->processes.ids.count; i++) {
        pid_t pid = target->processes.ids.items[i];
        int64_t earlier_ns = process_cpu_ns(pid);
        if (earlier_ns < 0)
            continue;
        if (!vector_push(&tracker->processes, (struct tracked_process){pid, true, earlier_ns}))
            return false;
        tracker->foreign_ns +=
            earlier_ns + (tracker->reads_children ? reaped_children_cpu_ns(pid) : 0);
    }
    for (size_t i = 0; tracker->reads_children && i < target->left_out.rows.count; i++)
        if (!vector_push(&tracker->left_out.ids, target->left_out.rows.items[i].pid))
            return false;
    return true;
}

struct task_tracker *task_tracker_new(struct evlist *evlist, struct pipeline *pipeline,
                                      const struct target *target, struct error *err)
{
    AUTO(task_tracker) *tracker = malloc(sizeof *tracker);
    if (!tracker)
        return as_null(fail_memory(err));
    *tracker = (struct task_tracker){
        evlist,
        pipeline,
        .stops_swaps = evlist->scope == SAMPLE_THREADS &&
                       ring_set_leave_spare_descriptors(&evlist->rings, NULL),
        .reads_clocks = event_is_clock(&evlist->evsels->attr),
        .reads_children =
            evlist->scope == SAMPLE_THREADS && (target->command_pid || descendants_can_be_listed()),
    };
    return add_target(tracker, target) ? TAKE(tracker) : as_null(fail_memory(err));
}

static void close_stopper(const struct map_entry *stopper)
{
    if (stopper && stopper->number)
        close((int)stopper->number - 1);
}

void task_tracker_free(struct task_tracker *tracker)
{
    if (!tracker)
        return;
    for (struct map_entry *entry = NULL; (entry = map_next(&tracker->swap_stoppers, entry));)
        close_stopper(entry);
    map_fini(&tracker->swap_stoppers);
    map_fini(&tracker->creators);
    map_fini(&tracker->bare_execs);
    map_fini(&tracker->parents);
    vector_fini(&tracker->processes);
    id_list_fini(&tracker->left_out);
    free(tracker);
}

/* Before Linux 6.2 hardware and software events are swapped apart, so it is of the sampled kind. */
static void stop_creators_swaps(struct task_tracker *tracker, pid_t exited_tid)
{
    const struct map_entry *creator = map_find(&tracker->creators, (uint64_t)exited_tid);
    if (!creator)
        return;
    struct map_entry *stopper = map_find(&tracker->swap_stoppers, creator->number);
    struct perf_event_attr attr = evsel_counter(tracker->evlist->evsels);
    if (stopper && !stopper->number)
        stopper->number = (uint64_t)event_open(&attr, (pid_t)creator->number, -1, 0) + 1;
    map_remove(&tracker->creators, (uint64_t)exited_tid);
}

static void note_creator(struct task_tracker *tracker, const struct perf_side_band *fork)
{
    const struct map_entry *stopper = map_put(&tracker->swap_stoppers, (uint64_t)fork->parent_tid);
    struct map_entry *creator =
        stopper && !stopper->number ? map_put(&tracker->creators, (uint64_t)fork->task.tid) : NULL;
    if (creator)
        creator->number = (uint64_t)fork->parent_tid;
}

static void note_fork(struct task_tracker *tracker, const struct perf_side_band *fork)
{
    if (tracker->stops_swaps)
        note_creator(tracker, fork);
    if (!tracker->reads_clocks || fork->task.pid == fork->parent_pid)
        return;
    map_put(&tracker->parents, (uint64_t)fork->parent_pid);
    (void)vector_push(&tracker->processes, (struct tracked_process){fork->task.pid});
}

struct missed_mappings {
    struct pipeline *pipeline;
    struct batch *batch;
};

static void add_mapping(void *context, struct task task, const struct mmap_event *mapping)
{
    const struct missed_mappings *missed = context;
    pipeline_hold_file(missed->pipeline, task.pid, mapping);
    batch_add_mapping(missed->batch, task, mapping);
}

/* When a setuid exec ends a thread's events, all that shows is an EXIT record with no mapping since
 * the exec. */
static void note_exit(struct task_tracker *tracker, struct batch *batch, size_t index,
                      struct task task)
{
    tracker->has_unread_exit |= task.tid == task.pid && tracker->evlist->scope == SAMPLE_THREADS;
    stop_creators_swaps(tracker, task.tid);
    close_stopper(map_find(&tracker->swap_stoppers, (uint64_t)task.tid));
    map_remove(&tracker->swap_stoppers, (uint64_t)task.tid);
    if (!map_find(&tracker->bare_execs, (uint64_t)task.pid))
        return;
    bool is_watched = evlist_watch_again(tracker->evlist, task.pid);
    batch->items.items[index].kind = is_watched ? ITEM_NOTHING : ITEM_DETACHED;
    if (is_watched)
        synthesize_mappings(task, add_mapping, &(struct missed_mappings){tracker->pipeline, batch});
}

static void note_record(struct task_tracker *tracker, struct batch *batch, size_t index)
{
    struct perf_side_band record;
    if (!perf_record_side_band(&tracker->evlist->side_band_layout,
                               batch_record(batch, &batch->items.items[index]), &record) ||
        record.task.pid <= 0)
        return;
    if (record.type == PERF_RECORD_FORK)
        note_fork(tracker, &record);
    else if (record.type == PERF_RECORD_EXIT)
        note_exit(tracker, batch, index, record.task);
    if (record.is_exec)
        map_put(&tracker->bare_execs, (uint64_t)record.task.pid);
    else
        map_remove(&tracker->bare_execs, (uint64_t)record.task.pid);
}

/* Before any clock is read, so that a child that is reaped meanwhile does not count twice. */
static void read_reaped_children(struct task_tracker *tracker)
{
    for (size_t i = 0; i < tracker->processes.count; i++) {
        struct tracked_process *process = &tracker->processes.items[i];
        process->has_forked |= map_find(&tracker->parents, (uint64_t)process->pid) != NULL;
        if (process->has_forked)
            process->its_children_ns = reaped_children_cpu_ns(process->pid);
    }
}

static bool drop_reaped(struct id_list *processes)
{
    size_t count = processes->ids.count;
    processes->ids.count = 0;
    for (size_t i = 0; i < count; i++)
        if (process_cpu_ns(processes->ids.items[i]) >= 0)
            processes->ids.items[processes->ids.count++] = processes->ids.items[i];
    return processes->ids.count < count;
}

/* A child that was left out adds all its time to its parent's when it is reaped. That may show at
 * this reading or the next, so neither may raise the total. */
static int64_t total_by_clocks_ns(struct task_tracker *tracker, int64_t all_ns)
{
    bool reaped_left_out = drop_reaped(&tracker->left_out);
    if (reaped_left_out || tracker->reaped_left_out)
        tracker->foreign_ns = all_ns - tracker->by_clocks_ns;
    tracker->reaped_left_out = reaped_left_out;
    return tracker->by_clocks_ns = all_ns - tracker->foreign_ns;
}

static void read_clocks(struct task_tracker *tracker, struct batch *batch, bool is_last)
{
    if (tracker->reads_children)
        read_reaped_children(tracker);
    map_fini(&tracker->parents);
    struct cpu_reading *reading = batch_add_reading(batch, tracker->processes.count);
    if (!reading)
        return;
    int64_t all_ns = 0;
    for (size_t i = 0; i < tracker->processes.count; i++) {
        struct tracked_process process = tracker->processes.items[i];
        int64_t cpu_ns = process_cpu_ns(process.pid);
        if (cpu_ns < process.earlier_ns)
            continue;
        tracker->processes.items[reading->count] = process;
        reading->processes[reading->count++] =
            (struct process_time){process.pid, cpu_ns - process.earlier_ns};
        all_ns += cpu_ns + process.its_children_ns;
    }
    reading->by_clocks_ns = total_by_clocks_ns(tracker, all_ns);
    if (tracker->evlist->scope == SAMPLE_THREADS &&
        (tracker->has_unread_exit || reading->count < tracker->processes.count))
        reading->by_events_ns = (int64_t)evlist_read_counts(tracker->evlist).evsels->events;
    reading->is_last = is_last;
    tracker->processes.count = reading->count;
}

void task_tracker_update(struct task_tracker *tracker, struct batch *batch, size_t first,
                         bool is_last)
{
    if (!tracker || batch->failed)
        return;
    size_t end = batch_sort_side_band(batch, first);
    for (size_t i = first; i < end; i++)
        if (batch->items.items[i].kind == ITEM_LOST_SIDE_BAND)
            map_fini(&tracker->bare_execs);
        else
            note_record(tracker, batch, i);
    int64_t now_ns = batch->until_ns;
    bool is_due = is_last || now_ns >= tracker->next_reading_ns ||
                  (tracker->has_unread_exit && now_ns >= tracker->next_reading_at_exit_ns);
    if (!tracker->reads_clocks || !is_due)
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    read_clocks(tracker, batch, is_last);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    tracker->has_unread_exit = false;
    tracker->next_reading_ns =
        now_ns + MAX(MIN(INTERVAL_PER_COST * cost_ns, LONGEST_INTERVAL_NS), SHORTEST_INTERVAL_NS);
    tracker->next_reading_at_exit_ns =
        MAX(tracker->next_reading_at_exit_ns, now_ns - LONGEST_INTERVAL_NS) +
        INTERVAL_PER_COST_AT_EXIT * cost_ns;
}
