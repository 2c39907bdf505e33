#include "record/linux/offcpu/offcpu.h"

#include "base/quantity.h"
#include "os/clock.h"
#include "record/linux/offcpu/blocked_tasks.h"
#include "record/linux/offcpu/oncpu_correction.h"
#include "record/linux/offcpu/proc_source.h"

#define SWEEP_NS (200 * NS_PER_MS)
#define POLL_NS (10 * NS_PER_MS)
#define LONGEST_REST_NS NS_PER_SECOND
/* So that many threads take about 1% of a core; or 4% if polls are all that there is to go by. */
enum { REST_FOR_SWEEP = 100, REST_FOR_POLL = 25 };

struct waits {
    struct sampler *sampler;
    struct recording *recording;
    struct offcpu_account account;
    int64_t next_ns, rest_ns;

    struct wait_tracer *tracer; /* NULL if threads are polled */
    struct error no_tracer;
    struct wait_sweeper sweeper;
    struct clock_duty duty;
    struct run_weights weights;
    struct wait_poller poller;
};

static struct wait_tracer *load_tracer(const struct rings *rings, struct error *err)
{
    if (rings->method == METHOD_BPF)
        return wait_tracer_load(rings->program, err);
    if (rings->no_bpf.kind)
        *err = rings->no_bpf;
    else
        error_set(err, ERROR_FAILURE, "the method bpf was not wanted");
    return NULL;
}

/* A poll is due at every batch, though those come a little early or late. */
static int64_t least_rest_ns(const struct waits *waits)
{
    return waits->tracer ? SWEEP_NS : POLL_NS / 2;
}

struct waits *waits_new(struct sampler *sampler, struct error *err)
{
    AUTO_FREE struct waits *waits = calloc(1, sizeof *waits);
    if (!waits)
        return as_null(fail_memory(err));
    waits->sampler = sampler;
    waits->tracer = load_tracer(&sampler->rings, &waits->no_tracer);
    if (waits->tracer)
        sampler->tick_program_fd = wait_tracer_tick_program(waits->tracer);
    waits->duty = (struct clock_duty){sampler, waits->tracer};
    waits->rest_ns = least_rest_ns(waits);
    struct error no_poller;
    errno = 0;
    if (waits->tracer || wait_poller_is_possible(&no_poller))
        return TAKE(waits);
    if (is_resource_error(errno))
        return as_null(fail_errno(err, "cannot measure waiting time"));
    return as_null(fail(err, "cannot measure waiting time: %s, and %s; leave out --wall",
                        waits->no_tracer.message, no_poller.message));
}

void waits_free(struct waits *waits)
{
    if (!waits)
        return;
    wait_sweeper_fini(&waits->sweeper);
    clock_duty_fini(&waits->duty);
    run_weights_fini(&waits->weights);
    wait_poller_fini(&waits->poller);
    wait_tracer_free(waits->tracer);
    free(waits);
}

static event_id describe(const struct waits *waits, struct profile *profile)
{
    SCOPED(buffer) method = {0};
    if (waits->tracer)
        buffer_put_text(&method, "a BPF program follows the scheduler");
    else
        buffer_printf(&method, "threads are polled in /proc; %s", waits->no_tracer.message);
    profile_set_property(profile, PROPERTY_FACT, "waits", buffer_text(&method));
    return profile_intern_event(
        profile, (struct event){.name = profile_intern_string(profile, WAITING_EVENT),
                                .unit = profile_intern_string(profile, UNIT_NANOSECONDS),
                                .shown = true});
}

static bool fail_to_sweep(struct error *err)
{
    return fail_errno(err, "cannot look for the threads that are waiting");
}

bool waits_begin(struct waits *waits, struct recording *recording,
                 struct known_processes *known_processes, struct not_sampled *not_sampled,
                 const struct target *target, struct error *err)
{
    if (!waits)
        return true;
    const struct perf_event_attr *samples = &waits->sampler->plan.samples;
    waits->recording = recording;
    waits->account =
        (struct offcpu_account){known_processes, describe(waits, recording_profile(recording)),
                                (int64_t)samples->sample_period, target->start_ns};
    if (waits->tracer)
        return wait_sweeper_init(&waits->sweeper, waits->tracer, &waits->account, waits->sampler,
                                 target) ||
               fail_to_sweep(err);
    waits->poller =
        (struct wait_poller){&waits->account, samples->exclude_kernel ? not_sampled : NULL};
    int64_t start_ns = target->command_pid ? clock_monotonic_ns() : target->start_ns;
    for (size_t i = 0; i < target->processes.ids.count; i++)
        wait_poller_add_process(&waits->poller, target->processes.ids.items[i], start_ns);
    return true;
}

static bool polls(const struct waits *waits)
{
    return waits && !waits->tracer;
}

int64_t waits_tick_ns(const struct waits *waits)
{
    return polls(waits) ? POLL_NS : 0;
}

struct clock_duty *waits_clock_duty(struct waits *waits)
{
    return waits && waits->tracer ? &waits->duty : NULL;
}

static void enter_item(struct waits *waits, const struct batch *batch,
                       const struct batch_item *item, int64_t until_ns)
{
    const struct stack_memory copy = batch_stack_memory(batch, &item->stack);
    offcpu_account_enter_report(&waits->account, batch_wait_report(batch, item), &copy, until_ns);
}

void waits_take_item(struct waits *waits, const struct batch *batch, const struct batch_item *item)
{
    enter_item(waits, batch, item, recording_deadline_ns(waits->recording));
}

void waits_note_fork(struct waits *waits, struct trace_task child)
{
    if (polls(waits))
        wait_poller_note_fork(&waits->poller, child);
}

void waits_note_exit(struct waits *waits, struct trace_task task)
{
    if (polls(waits))
        wait_poller_note_exit(&waits->poller, task);
    else if (waits)
        run_weights_forget(&waits->weights, task.tid);
}

void waits_weigh_sample(struct waits *waits, const struct batch_item *item,
                        struct trace_sample *sample)
{
    const struct run_tick tick = {sample->task.tid, item->stack.ran_ns,
                                  sample->weight * item->duty_divisor};
    if (polls(waits))
        wait_poller_note_sample(&waits->poller, sample);
    else if (waits)
        sample->weight = run_weights_weigh(&waits->weights, tick, waits->account.period_ns);
}

static bool look(struct waits *waits, int64_t begun_by_ns, int64_t until_ns, struct error *err)
{
    if (waits->tracer)
        return wait_sweeper_sweep(&waits->sweeper, begun_by_ns, until_ns) || fail_to_sweep(err);
    wait_poller_poll(&waits->poller, until_ns);
    return true;
}

bool waits_tick(struct waits *waits, int64_t until_ns, struct error *err)
{
    if (!waits || until_ns < waits->next_ns || until_ns >= recording_deadline_ns(waits->recording))
        return true;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!look(waits, until_ns - waits->rest_ns, until_ns, err))
        return false;
    /* One costly look, as when a large binary is first read, must not leave a long gap. */
    int64_t earned_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) *
                        (waits->tracer ? REST_FOR_SWEEP : REST_FOR_POLL);
    waits->rest_ns =
        MAX(MIN(earned_ns, MIN(2 * waits->rest_ns, LONGEST_REST_NS)), least_rest_ns(waits));
    waits->next_ns = until_ns + waits->rest_ns;
    return true;
}

static void remark(struct waits *waits)
{
    const struct wait_totals *totals = &waits->account.totals;
    if (waits->tracer && !totals->was_denied)
        return;
    double whole_ns = (double)(totals->parts_ns[WAIT_BLOCKED] + totals->parts_ns[WAIT_RUNNABLE]);
    SCOPED(buffer) text = {0};
    if (!waits->tracer)
        buffer_put_text(&text, "waits were only polled, so short threads are missed and ");
    buffer_printf(&text, "%s of the waiting time has no whole stack; %s",
                  quantity_share((double)totals->stackless_ns, whole_ns).text,
                  waits->tracer ? "reading a sleeping thread's stack needs CAP_SYS_PTRACE"
                                : waits->no_tracer.message);
    recording_note(waits->recording, "waits", buffer_text(&text));
}

static void close_books(struct waits *waits, const struct batch *later, int64_t until_ns)
{
    for (size_t i = 0; i < later->items.count; i++)
        if (later->items.items[i].kind == ITEM_WAIT)
            enter_item(waits, later, &later->items.items[i], until_ns);
    wait_poller_flush(&waits->poller, until_ns);
    remark(waits);
    waits->account.totals = (struct wait_totals){0};
    waits->account.opened_ns = until_ns;
}

bool waits_close(struct waits *waits, const struct batch *later, int64_t until_ns,
                 struct error *err)
{
    if (!waits)
        return true;
    if (!look(waits, until_ns, until_ns, err))
        return false;
    close_books(waits, later, until_ns);
    return true;
}

bool waits_finish(struct waits *waits, struct ring_reader *ring_reader, int64_t until_ns,
                  struct error *err)
{
    if (!waits)
        return true;
    until_ns = MIN(until_ns, recording_deadline_ns(waits->recording));
    if (!look(waits, until_ns, until_ns, err))
        return false;
    /* A wait that ended between the last batch and that look has its report in the rings. */
    SCOPED(batch) later = {0};
    ring_reader_read(ring_reader, &later);
    if (later.failed)
        return fail_memory(err);
    close_books(waits, &later, until_ns);
    return true;
}
