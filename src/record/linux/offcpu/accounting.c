#include "record/linux/offcpu/accounting.h"

#include <string.h>

#include "base/numbers.h"
#include "process/remote_memory.h"
#include "profile/latency.h"
#include "profile/pseudo_frames.h"
#include "record/linux/capture/saved_place.h"
#include "record/linux/offcpu/wait_objects.h"

static bool read_remote(void *memory, uint64_t address, void *to, size_t size)
{
    return remote_memory_read(memory, address, to, size) == size;
}

void offcpu_stack_fini(struct offcpu_stack *stack)
{
    free(stack->user.items);
    vector_fini(&stack->kernel_chain);
    *stack = (struct offcpu_stack){0};
}

void offcpu_stack_walk(struct offcpu_stack *stack, struct offcpu_account *account, struct task task,
                       const struct unwind_regs *regs)
{
    offcpu_stack_fini(stack);
    known_processes_require(account->known_processes, task.pid);
    SCOPED(remote_memory) memory = {task.tid};
    const struct stack_memory source = {.read = read_remote, .context = &memory};
    const struct unwind_frames *frames = pipeline_unwind(
        account->known_processes->pipeline,
        &(struct raw_sample){task, .regs = regs, .stack = &source, .is_blocked = true});
    account->totals.was_denied |= memory.was_denied;
    struct unwind_frame *items = frames->count ? array_new(frames->count, sizeof *items) : NULL;
    if (!items)
        return;
    stack->user = *frames;
    stack->user.items = memcpy(items, frames->items, frames->count * sizeof *items);
}

void offcpu_stack_walk_report(struct offcpu_stack *stack, struct offcpu_account *account,
                              const struct wait_report *report)
{
    offcpu_stack_fini(stack);
    struct saved_place place;
    const struct raw_sample sample = saved_place_sample(&place, &report->place);
    if (sample.regs)
        offcpu_stack_walk(stack, account, (struct task){0, report->time.pid, report->time.tid},
                          sample.regs);
    if (vector_resize(&stack->kernel_chain, sample.callchain_length))
        memcpy(stack->kernel_chain.items, place.chain,
               sample.callchain_length * sizeof *place.chain);
    stack->object = report->object;
}

static label_id label_wait(struct offcpu_account *account, const struct raw_sample *sample,
                           const struct wait_object *object, uint64_t cause)
{
    static const char *const CAUSES[WAKE_CAUSE_COUNT] = {[WAKE_BY_TIMER] = "timer",
                                                         [WAKE_BY_DISK] = "disk",
                                                         [WAKE_BY_NETWORK] = "network",
                                                         [WAKE_BY_INTERRUPT] = "an interrupt",
                                                         [WAKE_FROM_OUTSIDE] =
                                                             "outside the target"};
    struct pipeline *pipeline = account->known_processes->pipeline;
    struct profile *profile = pipeline_profile(pipeline);
    struct sample_label labels[2];
    size_t count = 0;
    SCOPED(buffer) name = {0};
    bool is_blocked = sample->state == STATE_BLOCKED;
    bool is_private = is_blocked && wait_object_name(&name, object, sample->task.pid, pipeline);
    if (name.size)
        labels[count++] = (struct sample_label){profile_intern_string(profile, KEY_OBJECT),
                                                profile_intern_buffer(profile, &name),
                                                .kind = is_private ? LABEL_OBJECT : LABEL_TEXT};
    if (is_blocked && cause && cause < WAKE_CAUSE_COUNT)
        labels[count++] = (struct sample_label){profile_intern_string(profile, KEY_WOKEN_BY),
                                                profile_intern_string(profile, CAUSES[cause])};
    return span_tracker_labels(account->spans, profile, sample->task, sample->regs, labels, count);
}

/* `sample` has the stack. A wait that is reported after its interval has closed moves into this
 * one. */
static void enter(struct offcpu_account *account, const struct wait_time *time,
                  const struct wait_object *object, struct raw_sample sample)
{
    for (enum wait_part part = 0; part < WAIT_PART_COUNT; part++) {
        struct wait_span span = time->parts[part];
        if (span.weight_ns <= 0)
            continue;
        known_processes_require(account->known_processes, time->pid);
        sample.task = (struct task){MAX(span.start_ns, account->opened_ns), time->pid, time->tid};
        sample.event = account->waiting;
        sample.cpu = CPU_UNKNOWN;
        sample.weight = span.weight_ns;
        sample.duration_ns = span.duration_ns;
        sample.state = part == WAIT_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
        sample.labels = label_wait(account, &sample, object, time->cause);
        enum walk_end end = pipeline_add_sample(account->known_processes->pipeline, &sample);
        account->totals.parts_ns[part] += span.weight_ns;
        if (end != WALK_COMPLETE && end != WALK_KERNEL_ONLY)
            account->totals.stackless_ns += span.weight_ns;
    }
}

void offcpu_account_enter(struct offcpu_account *account, const struct wait_time *time,
                          const struct offcpu_stack *stack)
{
    const struct raw_sample sample = {.callchain = stack->kernel_chain.items,
                                      .callchain_length = stack->kernel_chain.count,
                                      .walked = stack->user.count ? &stack->user : NULL};
    enter(account, time, &stack->object, sample);
}

static struct wait_span take_before(struct wait_span *span, int64_t until_ns)
{
    struct wait_span taken = *span;
    if (span->start_ns + span->duration_ns > until_ns) {
        taken.duration_ns = MAX(until_ns - span->start_ns, 0);
        taken.weight_ns = prorate(span->weight_ns, taken.duration_ns, MAX(span->duration_ns, 1));
    }
    span->start_ns += taken.duration_ns;
    span->duration_ns -= taken.duration_ns;
    span->weight_ns -= taken.weight_ns;
    return taken;
}

void offcpu_account_enter_report(struct offcpu_account *account, struct wait_report *report,
                                 const struct stack_memory *copy, struct runtime_data runtime_data,
                                 int64_t until_ns)
{
    struct wait_time time = report->time;
    for (enum wait_part part = 0; part < WAIT_PART_COUNT; part++)
        time.parts[part] = take_before(&report->time.parts[part], until_ns);
    if (report->time.parts[WAIT_BLOCKED].duration_ns)
        time.cause = WAKE_BY_THREAD; /* it goes with the last piece */
    struct saved_place place;
    struct raw_sample sample = saved_place_sample(&place, &report->place);
    sample.stack = copy;
    sample.runtime_data = runtime_data;
    enter(account, &time, &report->object, sample);
}

/* A process wakes its parent, and the readers of its pipes, when its memory is already gone. */
static void enter_exit(struct pipeline *pipeline, const struct raw_sample *wakeup)
{
    struct profile *profile = pipeline_profile(pipeline);
    const struct sample row = {.weight = wakeup->weight,
                               .stack = profile_named_stack(profile, "[exit]"),
                               .labels = wakeup->labels,
                               .count = 1,
                               .event = wakeup->event,
                               .cpu = wakeup->cpu};
    if (!pipeline_is_paused(pipeline, wakeup->task.time_ns))
        pipeline_add_row(pipeline, wakeup->task, row);
}

void offcpu_account_enter_wakeup(struct offcpu_account *account,
                                 const struct capture_source *captures,
                                 const struct batch_item *item)
{
    const struct wakeup_report *report = batch_report(captures->batch, item);
    struct pipeline *pipeline = account->known_processes->pipeline;
    struct profile *profile = pipeline_profile(pipeline);
    struct saved_place place;
    struct raw_sample sample = saved_place_sample(&place, &report->place);
    struct sample_label woke = {profile_intern_string(profile, KEY_WOKE),
                                .number = report->woken_tid, .kind = LABEL_NUMBER};
    known_processes_require(account->known_processes, report->pid);
    sample.task = (struct task){report->woken_ns, report->pid, report->tid};
    sample.event = account->wakeups;
    sample.cpu = item->cpu;
    sample.weight = report->weight_ns;
    sample.wants_tail_callers = true;
    sample.labels =
        span_tracker_labels(account->spans, profile, sample.task, sample.regs, &woke, 1);
    if (report->has_exited) {
        enter_exit(pipeline, &sample);
        return;
    }
    capture_attach(&sample, captures, &item->capture);
    pipeline_add_sample(pipeline, &sample);
}
