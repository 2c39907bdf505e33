#include "record/linux/offcpu/offcpu.h"

#include "base/quantity.h"
#include "os/clock.h"
#include "profile/latency.h"
#include "record/linux/offcpu/blocked_tasks.h"
#include "record/linux/offcpu/oncpu_correction.h"
#include "record/linux/offcpu/proc_source.h"

#define SWEEP_NS (200 * NS_PER_MS)
#define EARLY_WALK_NS (20 * NS_PER_MS)
#define POLL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS NS_PER_SECOND
/* So that many threads take about 1% of a core; or 4% if polls are all that there is to go by. */
enum { INTERVAL_PER_SWEEP_COST = 100, INTERVAL_PER_POLL_COST = 25 };

struct offcpu {
    struct evlist *evlist;
    struct recording *recording;
    struct offcpu_account account;
    int64_t next_ns, interval_ns, next_walk_ns;

    struct offcpu_bpf *tracer; /* NULL if threads are polled */
    struct error no_tracer;
    struct blocked_tasks sweeper;
    struct duty_cycle duty;
    struct oncpu_correction weights;
    struct offcpu_proc poller;
};

static struct offcpu_bpf *load_tracer(const struct ring_set *rings, struct error *err)
{
    if (rings->method == METHOD_BPF)
        return offcpu_bpf_load(rings->program, err);
    if (rings->no_bpf.kind)
        *err = rings->no_bpf;
    else
        error_set(err, ERROR_FAILURE, "the method bpf was not wanted");
    return NULL;
}

/* A poll is due at every batch, though those come a little early or late. */
static int64_t shortest_interval_ns(const struct offcpu *offcpu)
{
    return offcpu->tracer ? SWEEP_NS : POLL_NS / 2;
}

struct offcpu *offcpu_new(struct evlist *evlist, struct error *err)
{
    AUTO_FREE struct offcpu *offcpu = calloc(1, sizeof *offcpu);
    if (!offcpu)
        return as_null(fail_memory(err));
    offcpu->evlist = evlist;
    offcpu->tracer = load_tracer(&evlist->rings, &offcpu->no_tracer);
    if (offcpu->tracer)
        evlist->tick_program_fd = offcpu_bpf_tick_program(offcpu->tracer);
    offcpu->duty = (struct duty_cycle){evlist, offcpu->tracer};
    offcpu->interval_ns = shortest_interval_ns(offcpu);
    struct error no_poller;
    errno = 0;
    if (offcpu->tracer || offcpu_proc_is_possible(&no_poller))
        return TAKE(offcpu);
    if (is_resource_error(errno))
        return as_null(fail_errno(err, "cannot measure waiting time"));
    return as_null(fail(err, "cannot measure waiting time: %s, and %s; leave out --wall",
                        offcpu->no_tracer.message, no_poller.message));
}

void offcpu_free(struct offcpu *offcpu)
{
    if (!offcpu)
        return;
    blocked_tasks_fini(&offcpu->sweeper);
    duty_cycle_fini(&offcpu->duty);
    oncpu_correction_fini(&offcpu->weights);
    offcpu_proc_fini(&offcpu->poller);
    offcpu_bpf_free(offcpu->tracer);
    free(offcpu);
}

static event_id describe(const struct offcpu *offcpu, struct profile *profile)
{
    SCOPED(buffer) method = {0};
    if (offcpu->tracer)
        buffer_put_text(&method, "a BPF program follows the scheduler");
    else
        buffer_printf(&method, "threads are polled in /proc; %s", offcpu->no_tracer.message);
    profile_set_property(profile, PROPERTY_FACT, "waits", buffer_text(&method));
    return profile_intern_event(
        profile, (struct event){.name = profile_intern_string(profile, EVENT_WAITING),
                                .unit = profile_intern_string(profile, UNIT_NANOSECONDS),
                                .shown = true});
}

static event_id describe_wakeups(struct profile *profile)
{
    return profile_intern_event(profile,
                                (struct event){profile_intern_string(profile, EVENT_WAKEUPS),
                                               profile_intern_string(profile, UNIT_NANOSECONDS)});
}

static bool fail_to_sweep(struct error *err)
{
    return fail_errno(err, "cannot look for the threads that are waiting");
}

bool offcpu_begin(struct offcpu *offcpu, struct recording *recording,
                  struct known_processes *known_processes, struct not_sampled *not_sampled,
                  struct span_tracker *spans, const struct target *target, struct error *err)
{
    if (!offcpu)
        return true;
    const struct perf_event_attr *samples = &offcpu->evlist->evsels->attr;
    offcpu->recording = recording;
    offcpu->account = (struct offcpu_account){
        known_processes, describe(offcpu, recording_profile(recording)),
        perf_layout_period(&offcpu->evlist->evsels->layout), target->start_ns};
    offcpu->account.spans = spans;
    if (offcpu->tracer) {
        offcpu->account.wakeups = describe_wakeups(recording_profile(recording));
        return blocked_tasks_init(&offcpu->sweeper, offcpu->tracer, &offcpu->account,
                                  offcpu->evlist, target) ||
               fail_to_sweep(err);
    }
    offcpu->poller =
        (struct offcpu_proc){&offcpu->account, samples->exclude_kernel ? not_sampled : NULL};
    int64_t start_ns = target->command_pid ? clock_monotonic_ns() : target->start_ns;
    for (size_t i = 0; i < target->processes.ids.count; i++)
        offcpu_proc_add_process(&offcpu->poller, target->processes.ids.items[i], start_ns);
    return true;
}

static bool polls(const struct offcpu *offcpu)
{
    return offcpu && !offcpu->tracer;
}

int64_t offcpu_tick_ns(const struct offcpu *offcpu)
{
    return polls(offcpu) ? POLL_NS : 0;
}

struct duty_cycle *offcpu_duty_cycle(struct offcpu *offcpu)
{
    return offcpu && offcpu->tracer ? &offcpu->duty : NULL;
}

static void enter_item(struct offcpu *offcpu, const struct batch *batch,
                       const struct batch_item *item, int64_t until_ns)
{
    const struct stack_memory copy = batch_stack_memory(batch, &item->capture);
    offcpu_account_enter_report(&offcpu->account, batch_report(batch, item), &copy,
                                batch_runtime_data(batch, &item->capture), until_ns);
}

void offcpu_take_item(struct offcpu *offcpu, const struct capture_source *captures,
                      const struct batch_item *item)
{
    if (item->kind == ITEM_WAKEUP)
        offcpu_account_enter_wakeup(&offcpu->account, captures, item);
    else
        enter_item(offcpu, captures->batch, item, recording_deadline_ns(offcpu->recording));
}

void offcpu_note_fork(struct offcpu *offcpu, struct task child)
{
    if (polls(offcpu))
        offcpu_proc_note_fork(&offcpu->poller, child);
}

void offcpu_note_exit(struct offcpu *offcpu, struct task task)
{
    if (polls(offcpu))
        offcpu_proc_note_exit(&offcpu->poller, task);
    else if (offcpu)
        oncpu_correction_forget(&offcpu->weights, task.tid);
}

void offcpu_weigh_sample(struct offcpu *offcpu, const struct batch_item *item,
                         struct raw_sample *sample)
{
    const struct oncpu_tick tick = {sample->task.tid, item->capture.summary.ran_ns,
                                    sample->weight * item->duty_divisor};
    if (polls(offcpu))
        offcpu_proc_note_sample(&offcpu->poller, sample);
    else if (offcpu)
        sample->weight = oncpu_correction_weigh(&offcpu->weights, tick, offcpu->account.period_ns);
}

static bool enter_ongoing_waits(struct offcpu *offcpu, int64_t begun_by_ns, int64_t until_ns,
                                struct error *err)
{
    if (offcpu->tracer)
        return blocked_tasks_sweep(&offcpu->sweeper, begun_by_ns, until_ns) || fail_to_sweep(err);
    offcpu_proc_poll(&offcpu->poller, until_ns);
    return true;
}

/* A wait is reported at its end, and its process may exit right then. So a runtime that reads names
 * from the process gets to see the stack between the sweeps too. */
static bool walk_early(struct offcpu *offcpu, int64_t until_ns, struct error *err)
{
    const struct pipeline *pipeline = offcpu->account.known_processes->pipeline;
    if (!offcpu->tracer || until_ns < offcpu->next_walk_ns ||
        pipeline_most_lag_ns(pipeline, until_ns) == INT64_MAX)
        return true;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!blocked_tasks_walk(&offcpu->sweeper, until_ns - EARLY_WALK_NS, until_ns))
        return fail_to_sweep(err);
    int64_t affordable_ns =
        (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) * INTERVAL_PER_SWEEP_COST;
    offcpu->next_walk_ns =
        until_ns + MIN(MAX(affordable_ns, EARLY_WALK_NS), offcpu->interval_ns / 4);
    return true;
}

bool offcpu_tick(struct offcpu *offcpu, int64_t until_ns, struct error *err)
{
    if (!offcpu || until_ns >= recording_deadline_ns(offcpu->recording))
        return true;
    if (until_ns < offcpu->next_ns)
        return walk_early(offcpu, until_ns, err);
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!enter_ongoing_waits(offcpu, until_ns - offcpu->interval_ns, until_ns, err))
        return false;
    /* One costly sweep, as when a large binary is first read, must not leave a long gap. */
    int64_t affordable_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) *
                            (offcpu->tracer ? INTERVAL_PER_SWEEP_COST : INTERVAL_PER_POLL_COST);
    offcpu->interval_ns = MAX(MIN(affordable_ns, MIN(2 * offcpu->interval_ns, LONGEST_INTERVAL_NS)),
                              shortest_interval_ns(offcpu));
    offcpu->next_ns = until_ns + offcpu->interval_ns;
    return true;
}

static void note_missing_stacks(struct offcpu *offcpu)
{
    const struct offcpu_totals *totals = &offcpu->account.totals;
    if (offcpu->tracer && !totals->was_denied)
        return;
    double whole_ns = (double)(totals->parts_ns[WAIT_BLOCKED] + totals->parts_ns[WAIT_RUNNABLE]);
    recording_notef(offcpu->recording, "waits", "%s%s of the waiting time has no whole stack; %s",
                    offcpu->tracer ? ""
                                   : "waits were only polled, so short threads are missed and ",
                    quantity_share((double)totals->stackless_ns, whole_ns).text,
                    offcpu->tracer ? "reading a sleeping thread's stack needs CAP_SYS_PTRACE"
                                   : offcpu->no_tracer.message);
}

static void flush_interval(struct offcpu *offcpu, const struct batch *later, int64_t until_ns)
{
    for (size_t i = 0; i < later->items.count; i++)
        if (later->items.items[i].kind == ITEM_WAIT)
            enter_item(offcpu, later, &later->items.items[i], until_ns);
    offcpu_proc_flush(&offcpu->poller, until_ns);
    note_missing_stacks(offcpu);
    offcpu->account.totals = (struct offcpu_totals){0};
    offcpu->account.opened_ns = until_ns;
}

bool offcpu_end_interval(struct offcpu *offcpu, const struct batch *later, int64_t until_ns,
                         struct error *err)
{
    if (!offcpu)
        return true;
    if (!enter_ongoing_waits(offcpu, until_ns, until_ns, err))
        return false;
    flush_interval(offcpu, later, until_ns);
    return true;
}

bool offcpu_finish(struct offcpu *offcpu, struct ring_reader *ring_reader, int64_t until_ns,
                   struct error *err)
{
    if (!offcpu)
        return true;
    until_ns = MIN(until_ns, recording_deadline_ns(offcpu->recording));
    if (!enter_ongoing_waits(offcpu, until_ns, until_ns, err))
        return false;
    /* A wait that ended between the last batch and that sweep has its report in the rings. */
    SCOPED(batch) later = {0};
    ring_reader_read(ring_reader, &later);
    if (later.failed)
        return fail_memory(err);
    flush_interval(offcpu, &later, until_ns);
    return true;
}
