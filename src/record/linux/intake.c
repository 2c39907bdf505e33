#include "record/linux/intake.h"

#include "record/linux/census.h"
#include "record/linux/snapshot.h"
#include "trace/perf_sample.h"
#include "unwind/walk.h"

struct intake {
    const struct sampler *sampler;
    struct trace *trace;
    event_id event;
    struct waits *waits;
    struct not_sampled *not_sampled;
    struct perf_feed feed;
    struct census census;
    pid_t before_exec;
    uint64_t lost_task_records;
    struct map chosen_events; /* by thread and CPU, where several events may watch a thread */
    struct map latest_exits;  /* by CPU: its process and thread */
    pid_t detached;
    struct perf_sample decoded;
};

struct intake *intake_new(const struct sampler *sampler, struct trace *trace, event_id event,
                          struct waits *waits, struct not_sampled *not_sampled, struct error *err)
{
    struct intake *intake = calloc(1, sizeof *intake);
    if (!intake)
        return as_null(fail_memory(err));
    intake->sampler = sampler;
    intake->trace = intake->feed.trace = intake->census.trace = trace;
    intake->event = event;
    intake->waits = waits;
    intake->not_sampled = not_sampled;
    return intake;
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    perf_feed_fini(&intake->feed);
    census_fini(&intake->census);
    map_fini(&intake->chosen_events);
    map_fini(&intake->latest_exits);
    free(intake);
}

struct census *intake_census(struct intake *intake)
{
    return &intake->census;
}

void intake_add_process(struct intake *intake, pid_t pid)
{
    census_require(&intake->census, pid);
}

void intake_await_exec(struct intake *intake, pid_t pid)
{
    intake->before_exec = pid;
    census_add(&intake->census, pid);
}

/* The first event to sample a thread on a CPU is the only one that counts there. */
static bool is_repeat(struct intake *intake, const struct perf_sample *decoded)
{
    const struct trace_sample *sample = &decoded->sample;
    struct map_entry *chosen =
        map_put(&intake->chosen_events, id_pair((uint32_t)sample->task.tid, sample->cpu));
    if (chosen && !chosen->number)
        chosen->number = decoded->id;
    return chosen && chosen->number != decoded->id;
}

static void forget_chosen_events(struct intake *intake, int32_t tid)
{
    const struct rings *rings = &intake->sampler->rings;
    for (size_t i = 0; intake->chosen_events.count && i < rings->cpus.count; i++)
        map_remove(&intake->chosen_events,
                   id_pair((uint32_t)tid, (uint32_t)rings->cpus.items[i].cpu));
}

/* In its very last moments a thread has given up its ids. */
static void identify_leaver(const struct intake *intake, struct trace_sample *sample)
{
    const struct map_entry *latest = map_find(&intake->latest_exits, sample->cpu);
    sample->task.pid = latest ? (int32_t)(latest->number >> 32) : 0;
    sample->task.tid = latest ? (int32_t)latest->number : 0;
}

static bool chain_is_full(const struct trace_sample *sample, const struct perf_event_attr *attr)
{
    size_t markers = sample->in_kernel ? 2 : 1;
    return attr->sample_max_stack && sample->chain_length >= attr->sample_max_stack + markers;
}

/* Of the first `size` bytes of the decoded sample's stack. */
static const struct unwind_frames *unwind_pieces(struct intake *intake, const struct batch *batch,
                                                 const struct batch_stack *stack, size_t size)
{
    struct perf_sample *decoded = &intake->decoded;
    const struct unwind_frames *frames;
    do {
        decoded->stack = batch_stack_memory(batch, stack);
        decoded->stack.size = size;
        frames = trace_unwind(intake->trace, &decoded->sample);
    } while (stack->loan && loan_has_moved(stack->loan, decoded->stack.bytes));
    return frames;
}

/* A walk is also truncated where it jumps to another stack, which no longer copy would cure. */
static bool used_second_half(struct intake *intake, const struct batch *batch,
                             const struct batch_stack *stack)
{
    size_t frame_count = unwind_pieces(intake, batch, stack, stack->size)->count;
    return unwind_pieces(intake, batch, stack, stack->size / 2)->count < frame_count;
}

static void take_sample(struct intake *intake, const struct batch *batch,
                        const struct batch_item *item, struct perf_record record)
{
    const struct sampler *sampler = intake->sampler;
    struct perf_sample *decoded = &intake->decoded;
    struct trace_sample *sample = &decoded->sample;
    if (!perf_sample_decode(decoded, &sampler->sample_layout, arch_of_host(), record) ||
        (intake->before_exec && sample->task.pid == intake->before_exec) ||
        (sampler->may_repeat && sampler->scope == SAMPLE_THREADS && is_repeat(intake, decoded)))
        return;
    if (sample->task.pid < 0 || sample->task.tid < 0)
        identify_leaver(intake, sample);
    census_require(&intake->census, sample->task.pid);
    sample->event = intake->event;
    sample->chain_was_cut = chain_is_full(sample, &sampler->plan.samples);
    if (cursor_left(&decoded->raw)) /* the period of the event that the filter was run by */
        sample->weight = (int64_t)cursor_u64(&decoded->raw);
    waits_weigh_sample(intake->waits, item, sample);
    not_sampled_note_sample(intake->not_sampled, sample->task.pid, sample->weight);
    if (item->stack.size && sample->regs)
        sample->walked = unwind_pieces(intake, batch, &item->stack, item->stack.size);
    if (trace_sample(intake->trace, sample) == WALK_TRUNCATED && item->stack.open_ended &&
        sample->walked && used_second_half(intake, batch, &item->stack))
        sample_program_copy_more(sampler->rings.program, item->stack.thread, item->stack.size);
}

static void note_fork(struct intake *intake, struct trace_task child, int32_t parent_pid)
{
    bool parent_is_known = census_require(&intake->census, parent_pid);
    waits_note_fork(intake->waits, child);
    if (child.pid == parent_pid)
        return;
    not_sampled_note_start(intake->not_sampled, child, parent_pid);
    if (parent_is_known)
        census_add(&intake->census, child.pid);
    else
        census_forget(&intake->census, child.pid);
}

static void note_exit(struct intake *intake, struct trace_task task, uint16_t cpu)
{
    struct map_entry *latest = map_put(&intake->latest_exits, cpu);
    if (latest)
        latest->number = id_pair((uint32_t)task.pid, (uint32_t)task.tid);
    waits_note_exit(intake->waits, task);
    forget_chosen_events(intake, task.tid);
}

static void note_exec(struct intake *intake, struct trace_task task, const char *name)
{
    if (task.pid == intake->before_exec)
        intake->before_exec = 0;
    census_add(&intake->census, task.pid);
    snapshot_command_line(intake->trace, task, name);
}

static void take_task_record(struct intake *intake, const struct batch *batch,
                             const struct batch_item *item)
{
    const struct task_record record = batch_task_record(batch, item);
    struct trace_task task = record.task;
    if (task.pid <= 0) /* outside this PID namespace */
        return;
    if (record.type == PERF_RECORD_FORK)
        note_fork(intake, task, record.parent_pid);
    else if (record.type == PERF_RECORD_EXIT)
        note_exit(intake, task, item->cpu);
    else if (!record.exec_name)
        census_require(&intake->census, task.pid);
    perf_feed_record(&intake->feed, &intake->sampler->task_layout, batch_record(batch, item));
    if (record.exec_name)
        note_exec(intake, task, record.exec_name);
    else if (record.type == PERF_RECORD_EXIT && !trace_process_runs(intake->trace, task.pid))
        not_sampled_note_exit(intake->not_sampled, task);
}

static void take_sample_record(struct intake *intake, const struct batch *batch,
                               const struct batch_item *item)
{
    struct perf_record record = batch_record(batch, item);
    if (record.type == PERF_RECORD_SAMPLE)
        take_sample(intake, batch, item, record);
    else
        perf_feed_record(&intake->feed, &intake->sampler->sample_layout, record);
}

static void take_mapping(struct intake *intake, const struct batch *batch,
                         const struct batch_item *item)
{
    struct trace_task task;
    const struct trace_mapping mapping = batch_mapping(batch, item, &task);
    trace_map(intake->trace, task, &mapping);
}

static void take_wait(struct intake *intake, const struct batch *batch,
                      const struct batch_item *item)
{
    if (batch_wait_report(batch, item)->time.pid != intake->before_exec)
        waits_take_item(intake->waits, batch, item);
}

static void take_loss(struct intake *intake, const struct batch_item *item)
{
    if (item->kind == ITEM_LOST_SAMPLES) {
        trace_loss(intake->trace,
                   (struct loss){.time_ns = item->time_ns, .count = item->lost, .cpu = item->cpu});
        return;
    }
    intake->lost_task_records += item->lost;
    intake->before_exec = 0;
    census_forget_all(&intake->census);
}

static void take_item(struct intake *intake, const struct batch *batch,
                      const struct batch_item *item)
{
    switch ((enum item_kind)item->kind) {
    case ITEM_SAMPLE_RECORD:
        take_sample_record(intake, batch, item);
        break;
    case ITEM_TASK_RECORD:
        take_task_record(intake, batch, item);
        break;
    case ITEM_WAIT:
        take_wait(intake, batch, item);
        break;
    case ITEM_LOST_SAMPLES:
    case ITEM_LOST_TASK_RECORDS:
        take_loss(intake, item);
        break;
    case ITEM_DETACHED:
        intake->detached = batch_task_record(batch, item).task.pid;
        break;
    case ITEM_MAPPING:
        take_mapping(intake, batch, item);
        break;
    case ITEM_CPU_READING:
        not_sampled_settle(intake->not_sampled, batch_reading(batch, item), item->time_ns);
        break;
    case ITEM_NOTHING:
        break;
    }
}

bool intake_batch(struct intake *intake, const struct batch *batch, struct error *err)
{
    if (batch->failed)
        return fail_memory(err);
    for (size_t i = 0; i < batch->items.count; i++)
        take_item(intake, batch, &batch->items.items[i]);
    return true;
}

void intake_finish(struct intake *intake)
{
    perf_feed_finish(&intake->feed);
}

uint64_t intake_lost_task_records(const struct intake *intake)
{
    return intake->lost_task_records;
}

bool intake_was_denied(const struct intake *intake)
{
    return intake->census.was_denied;
}

pid_t intake_detached_process(const struct intake *intake)
{
    return intake->detached;
}
