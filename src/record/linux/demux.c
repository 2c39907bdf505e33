#include "record/linux/demux.h"

#include "perf_event/sample.h"
#include "pipeline/perf_feed.h"
#include "record/linux/capture/capture_unwind.h"
#include "record/linux/event_weights.h"
#include "record/linux/events/event_parse.h"
#include "record/linux/target/known_processes.h"
#include "record/linux/target/synthesize.h"

struct demux {
    const struct evlist *evlist;
    struct pipeline *pipeline;
    event_id event;
    struct offcpu *offcpu;
    struct not_sampled *not_sampled;
    struct heap_tracker *heap;
    struct probes *probes; /* never NULL */
    struct event_weights weights;
    struct perf_feed feed;
    struct known_processes known_processes;
    pid_t before_exec;
    uint64_t lost_side_band;
    struct map chosen_events; /* by choice_key(), where several events may watch a thread */
    struct map latest_exits;  /* by CPU: its process and thread */
    pid_t detached;
    int64_t clock_period_ns; /* 0 for other events, and where threads add up to their lifetimes */
    int64_t own_ns;
    struct capture_source captures;
    struct perf_sample decoded;
};

static bool take_plan(const void *program, int32_t pid, struct runtime_data plan)
{
    return sample_program_set_plan(program, pid, plan);
}

struct demux *demux_new(const struct evlist *evlist, struct pipeline *pipeline, event_id event,
                        struct offcpu *offcpu, struct not_sampled *not_sampled,
                        struct probes *probes, struct error *err)
{
    struct demux *demux = calloc(1, sizeof *demux);
    if (!demux)
        return as_null(fail_memory(err));
    demux->evlist = evlist;
    demux->pipeline = demux->feed.pipeline = demux->known_processes.pipeline = pipeline;
    demux->captures.program = evlist->rings.program;
    if (evlist->rings.program)
        pipeline_set_capturer(pipeline,
                              (struct runtime_capturer){take_plan, evlist->rings.program});
    demux->probes = probes;
    demux->weights = (struct event_weights){evlist, pipeline, event};
    if (event_is_clock(&evlist->evsels->attr) && !offcpu)
        demux->clock_period_ns = perf_layout_period(&evlist->evsels->layout);
    demux->event = event;
    demux->offcpu = offcpu;
    demux->not_sampled = not_sampled;
    return demux;
}

void demux_free(struct demux *demux)
{
    if (!demux)
        return;
    perf_feed_fini(&demux->feed);
    known_processes_fini(&demux->known_processes);
    map_fini(&demux->chosen_events);
    map_fini(&demux->latest_exits);
    free(demux);
}

struct known_processes *demux_known_processes(struct demux *demux)
{
    return &demux->known_processes;
}

void demux_follow_heap(struct demux *demux, struct heap_tracker *heap)
{
    demux->heap = heap;
}

void demux_add_process(struct demux *demux, pid_t pid)
{
    known_processes_require(&demux->known_processes, pid);
    pipeline_attach_runtimes(demux->pipeline, pid);
}

void demux_await_exec(struct demux *demux, pid_t pid)
{
    demux->before_exec = pid;
    known_processes_add(&demux->known_processes, pid);
}

static uint64_t choice_key(int32_t tid, uint32_t cpu, uint32_t evsel)
{
    return id_pair((uint32_t)tid, cpu * MOST_EVENTS + evsel);
}

/* A thread may have two events of one evsel, its own and an inherited one. On each CPU, only the
 * first to sample it counts. */
static bool is_duplicate(struct demux *demux, uint8_t evsel, const struct perf_sample *decoded)
{
    const struct raw_sample *sample = &decoded->sample;
    struct map_entry *chosen =
        map_put(&demux->chosen_events, choice_key(sample->task.tid, sample->cpu, evsel));
    if (chosen && !chosen->number)
        chosen->number = decoded->id;
    return chosen && chosen->number != decoded->id;
}

static void forget_chosen_events(struct demux *demux, int32_t tid)
{
    const struct ring_set *rings = &demux->evlist->rings;
    for (size_t i = 0; demux->chosen_events.count && i < rings->cpus.count; i++)
        for (uint32_t evsel = 0; evsel < demux->evlist->evsel_count; evsel++)
            map_remove(&demux->chosen_events,
                       choice_key(tid, (uint32_t)rings->cpus.items[i].cpu, evsel));
}

/* At the end of its exit a thread has released its PID, and is sampled as -1. */
static void identify_exiting_thread(const struct demux *demux, struct raw_sample *sample)
{
    const struct map_entry *latest = map_find(&demux->latest_exits, sample->cpu);
    sample->task.pid = latest ? (int32_t)(latest->number >> 32) : 0;
    sample->task.tid = latest ? (int32_t)latest->number : 0;
}

static bool chain_is_full(const struct raw_sample *sample, const struct perf_event_attr *attr)
{
    size_t markers = sample->in_kernel ? 2 : 1;
    return attr->sample_max_stack && sample->callchain_length >= attr->sample_max_stack + markers;
}

/* The clock also runs while BPF captures a stack, and that time is Cairn's. Whole periods of it
 * pass without a sample. The remainders are summed, and each full period of them is taken off one
 * sample. False if that sample has no weight left. */
static bool discount_own_time(struct demux *demux, struct raw_sample *sample, uint32_t cost_ns)
{
    int64_t period_ns = demux->clock_period_ns;
    not_sampled_note_sample(demux->not_sampled, sample->task.pid, cost_ns - cost_ns % period_ns);
    demux->own_ns += cost_ns % period_ns;
    if (demux->own_ns >= period_ns) {
        demux->own_ns -= period_ns;
        sample->weight -= period_ns;
    }
    return sample->weight > 0;
}

/* CPU time is accounted for under the first evsel. False if the sample has no weight left. */
static bool account_cpu_time(struct demux *demux, const struct batch_item *item,
                             struct raw_sample *sample)
{
    offcpu_weigh_sample(demux->offcpu, item, sample);
    not_sampled_note_sample(demux->not_sampled, sample->task.pid, sample->weight);
    return !demux->clock_period_ns ||
           discount_own_time(demux, sample, item->capture.summary.cost_ns);
}

static void take_sample(struct demux *demux, const struct batch_item *item,
                        struct perf_record record)
{
    const struct evlist *evlist = demux->evlist;
    const struct evsel *evsel = &evlist->evsels[item->evsel];
    struct perf_sample *decoded = &demux->decoded;
    struct raw_sample *sample = &decoded->sample;
    if (!perf_sample_decode(decoded, &evsel->layout, arch_of_host(), record) ||
        (demux->before_exec && sample->task.pid == demux->before_exec) ||
        (evlist->may_repeat && evlist->scope == SAMPLE_THREADS &&
         is_duplicate(demux, item->evsel, decoded)))
        return;
    if (sample->task.pid < 0 || sample->task.tid < 0)
        identify_exiting_thread(demux, sample);
    known_processes_require(&demux->known_processes, sample->task.pid);
    sample->event = demux->event + item->evsel;
    sample->callchain_is_full = chain_is_full(sample, &evsel->attr);
    const struct capture_summary *summary = &item->capture.summary;
    event_weights_weigh(&demux->weights, item, decoded);
    if (summary->true_pc && sample->regs)
        unwind_regs_set(&decoded->regs, UNWIND_PC, summary->true_pc);
    sample->labels = span_tracker_labels(demux->probes->spans, pipeline_profile(demux->pipeline),
                                         sample->task, sample->regs, NULL, 0);
    known_processes_watch_title(&demux->known_processes, sample->task);
    capture_attach(sample, &demux->captures, &item->capture);
    if (item->evsel || account_cpu_time(demux, item, sample))
        pipeline_submit(demux->pipeline, sample);
    else if (sample->regs && sample->runtime_data.size) /* it may describe code for later samples */
        pipeline_unwind(demux->pipeline, sample);
}

static void note_fork(struct demux *demux, struct task child, int32_t parent_pid)
{
    bool parent_is_known = known_processes_require(&demux->known_processes, parent_pid);
    offcpu_note_fork(demux->offcpu, child);
    if (child.pid == parent_pid)
        return;
    not_sampled_note_start(demux->not_sampled, child, parent_pid);
    heap_tracker_note_fork(demux->heap, child, parent_pid);
    if (parent_is_known)
        known_processes_add(&demux->known_processes, child.pid);
    else
        known_processes_forget(&demux->known_processes, child.pid);
}

static void note_exit(struct demux *demux, struct task task, uint16_t cpu)
{
    struct map_entry *latest = map_put(&demux->latest_exits, cpu);
    if (latest)
        latest->number = id_pair((uint32_t)task.pid, (uint32_t)task.tid);
    offcpu_note_exit(demux->offcpu, task);
    span_tracker_note_exit(demux->probes->spans, task);
    forget_chosen_events(demux, task.tid);
}

static void note_if_last_thread(struct demux *demux, struct task task)
{
    const struct live_process *process = pipeline_process(demux->pipeline, task.pid);
    if (process && process->running)
        return;
    not_sampled_note_exit(demux->not_sampled, task);
    heap_tracker_note_exit(demux->heap, task);
}

static void note_exec(struct demux *demux, struct task task, const char *name)
{
    if (task.pid == demux->before_exec)
        demux->before_exec = 0;
    known_processes_add(&demux->known_processes, task.pid);
    heap_tracker_note_exec(demux->heap, task, name);
    span_tracker_note_exit(demux->probes->spans, task);
    synthesize_exec(demux->pipeline, task, name);
}

static void take_side_band(struct demux *demux, const struct batch *batch,
                           const struct batch_item *item)
{
    struct perf_side_band record;
    if (!perf_record_side_band(&demux->evlist->side_band_layout, batch_record(batch, item),
                               &record) ||
        record.task.pid <= 0) /* outside this PID namespace */
        return;
    struct task task = record.task;
    if (item->kind == ITEM_DETACHED) {
        demux->detached = task.pid;
        return;
    }
    if (record.type == PERF_RECORD_FORK)
        note_fork(demux, task, record.parent_pid);
    else if (record.type == PERF_RECORD_EXIT)
        note_exit(demux, task, item->cpu);
    else if (!record.is_exec)
        known_processes_require(&demux->known_processes, task.pid);
    perf_feed_record(&demux->feed, &record);
    if (record.is_exec)
        note_exec(demux, task, record.name);
    else if (record.type == PERF_RECORD_EXIT)
        note_if_last_thread(demux, task);
}

static void take_sample_record(struct demux *demux, const struct batch *batch,
                               const struct batch_item *item)
{
    struct perf_record record = batch_record(batch, item);
    struct perf_side_band side_band;
    if (record.type == PERF_RECORD_SAMPLE)
        take_sample(demux, item, record);
    else if (perf_record_side_band(&demux->evlist->evsels[item->evsel].layout, record, &side_band))
        perf_feed_record(&demux->feed, &side_band);
}

static void take_mapping(struct demux *demux, const struct batch *batch,
                         const struct batch_item *item)
{
    struct task task;
    const struct mmap_event mapping = batch_mapping(batch, item, &task);
    pipeline_map(demux->pipeline, task, &mapping);
}

static void take_wait(struct demux *demux, const struct batch *batch, const struct batch_item *item)
{
    const struct wait_report *wait = batch_report(batch, item);
    const struct wakeup_report *wakeup = batch_report(batch, item);
    struct task task = {item->time_ns, item->kind == ITEM_WAIT ? wait->time.pid : wakeup->pid};
    if (task.pid == demux->before_exec)
        return;
    offcpu_take_item(demux->offcpu, &demux->captures, item);
    known_processes_watch_title(&demux->known_processes, task);
}

static void take_probed(struct demux *demux, const struct batch *batch,
                        const struct batch_item *item)
{
    const struct probed_sample *probed = batch_report(batch, item);
    if (probed->pid == demux->before_exec) {
        probes_pass_over(demux->probes, probed);
        return;
    }
    known_processes_require(&demux->known_processes, probed->pid);
    probes_take_sample(demux->probes, &demux->captures, item);
}

static void take_hit(struct demux *demux, const struct probe_hit *hit)
{
    known_processes_require(&demux->known_processes, hit->pid);
    /* Until all probes are set, a call may meet its entry's and no other. */
    if (hit->pid != demux->before_exec && hit->time_ns >= demux->probes->processes.armed_ns)
        span_tracker_take(demux->probes->spans, hit);
}

static void take_loss(struct demux *demux, const struct batch_item *item)
{
    if (item->kind == ITEM_LOST_SAMPLES) {
        pipeline_add_loss(
            demux->pipeline,
            (struct loss){.time_ns = item->time_ns, .count = item->lost, .cpu = item->cpu});
        span_tracker_finish(demux->probes->spans, item->time_ns);
        return;
    }
    demux->lost_side_band += item->lost;
    demux->before_exec = 0;
    known_processes_forget_all(&demux->known_processes);
}

static void take_item(struct demux *demux, const struct batch *batch, const struct batch_item *item)
{
    heap_tracker_advance(demux->heap, item->time_ns);
    switch ((enum item_kind)item->kind) {
    case ITEM_SAMPLE_RECORD:
        take_sample_record(demux, batch, item);
        break;
    case ITEM_SIDE_BAND:
    case ITEM_DETACHED:
        take_side_band(demux, batch, item);
        break;
    case ITEM_PROBED:
        take_probed(demux, batch, item);
        break;
    case ITEM_HIT:
        take_hit(demux, batch_report(batch, item));
        break;
    case ITEM_WAIT:
    case ITEM_WAKEUP:
        take_wait(demux, batch, item);
        break;
    case ITEM_LOST_SAMPLES:
    case ITEM_LOST_SIDE_BAND:
        take_loss(demux, item);
        break;
    case ITEM_MAPPING:
        take_mapping(demux, batch, item);
        break;
    case ITEM_CPU_READING:
        not_sampled_reconcile(demux->not_sampled, batch_reading(batch, item), item->time_ns);
        break;
    case ITEM_HEAP_RUN:
        heap_tracker_add_run(demux->heap, batch_heap_run(batch, item));
        break;
    case ITEM_NOTHING:
        break;
    }
}

bool demux_batch(struct demux *demux, const struct batch *batch, struct error *err)
{
    if (batch->failed)
        return fail_memory(err);
    demux->captures.batch = batch;
    event_weights_begin_batch(&demux->weights, batch, &demux->decoded);
    for (size_t i = 0; i < batch->items.count; i++)
        take_item(demux, batch, &batch->items.items[i]);
    heap_tracker_advance(demux->heap, batch->until_ns);
    span_tracker_flush(demux->probes->spans);
    pipeline_flush(demux->pipeline);
    return true;
}

void demux_finish(struct demux *demux)
{
    perf_feed_finish(&demux->feed);
}

struct demux_gaps demux_gaps(const struct demux *demux)
{
    return (struct demux_gaps){demux->lost_side_band, demux->known_processes.was_denied,
                               demux->detached};
}

void demux_reconcile_counts(struct demux *demux, const struct evlist_counts *totals,
                            struct task end)
{
    event_weights_reconcile(&demux->weights, totals, end);
}
