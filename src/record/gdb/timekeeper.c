#include "record/gdb/timekeeper.h"

#include "profile/idle_samples.h"
#include "profile/pseudo_frames.h"
#include "record/gdb/gdb_recorder.h"
#include "record/gdb/timing/qemu.h"

void timekeeper_start(struct timekeeper *keeper, unsigned cores)
{
    struct rsp_client *client = keeper->server->client;
    struct task_table *tasks = keeper->tasks;
    keeper->cores = cores;
    /* The target runs already if DWT_PCSR is read, which QEMU lacks. */
    keeper->icount = rsp_client_is_running(client) ? ICOUNT_NONE : icount_mode_read(client);
    bool may_jump = keeper->icount == ICOUNT_SLEEP_OFF || keeper->icount == ICOUNT_UNKNOWN;
    keeper->clock = (struct target_clock){client, keeper->description, tasks->rtos, tasks->ram};
    keeper->motion =
        (struct slow_motion){keeper->server, &keeper->clock, &keeper->accounts, may_jump};
    keeper->switches = (struct switch_timer){client, keeper->description, tasks, &keeper->clock,
                                             may_jump ? QEMU_BOUNDED_JUMP_NS : 0};
    keeper->wakes = (struct wake_probe){&keeper->switches};
    if (keeper->icount == ICOUNT_NONE || keeper->icount == ICOUNT_AUTO_SHIFT)
        return;
    if (!may_jump || qemu_bound_jumps(client))
        target_clock_init(&keeper->clock);
    slow_motion_start(&keeper->motion);
}

void timekeeper_fini(struct timekeeper *keeper)
{
    switch_timer_fini(&keeper->switches);
    slow_motion_fini(&keeper->motion);
    time_accounts_fini(&keeper->accounts);
}

/* But for the common one, an account's low half is a thread's id. */
static uint64_t account_of_thread(int32_t tid)
{
    return id_pair(0, (uint32_t)tid);
}

/* No sample is taken while wakes are probed. That time goes to the next sample of a sleep. */
static uint64_t account_of_probed_sleep(int32_t tid)
{
    return id_pair(UINT32_MAX, (uint32_t)tid);
}

void timekeeper_add_run(struct timekeeper *keeper, int64_t run_ns)
{
    if (keeper->switches.is_on)
        return;
    keeper->run_ns += run_ns;
    if (keeper->motion.is_on || keeper->is_paused)
        return;
    time_accounts_credit(&keeper->accounts, COMMON_ACCOUNT, run_ns * keeper->cores);
    keeper->tasks->now_ns += run_ns;
}

/* Until a core idles, the stops at switches would only delay it. */
static void notice_idleness(struct timekeeper *keeper, const struct core_state *state)
{
    bool in_idle_task = state->stack->task && state->stack->task->block.is_idle;
    keeper->has_slept |= state->sleeps;
    keeper->idle_task_samples += in_idle_task;
    keeper->idle_task_interrupts += in_idle_task && !state->is_idle;
    if (state->is_idle && !keeper->has_idled && keeper->motion.is_on && keeper->cores == 1)
        switch_timer_start(&keeper->switches);
    keeper->has_idled |= state->is_idle;
    keeper->has_slept_outside_idle |= state->sleeps && !in_idle_task;
    if (state->sleeps)
        wake_probe_see_sleep(&keeper->wakes, unwind_regs_pc(state->regs) & ~UINT64_C(1));
}

static bool weighs_each_halt(const struct timekeeper *keeper)
{
    return keeper->motion.is_on && !keeper->switches.is_on;
}

bool timekeeper_see_core(struct timekeeper *keeper, const struct core_state *state,
                         uint64_t *account)
{
    notice_idleness(keeper, state);
    keeper->running[state->core] = state->stack->task;
    keeper->last_tid = state->tid;
    *account = keeper->switches.is_on ? account_of_thread(state->tid) : COMMON_ACCOUNT;
    if (keeper->owes_sleep && state->sleeps) {
        *account = account_of_probed_sleep(state->tid);
        keeper->owes_sleep = false;
    }
    if (keeper->switches.is_on)
        slow_motion_set_least_drag(&keeper->motion, DRAG_WITH_SWITCH_TIMER);
    else if (state->stack->ends_in_handler)
        slow_motion_set_least_drag(&keeper->motion, DRAG_WITH_BREAKPOINTS);
    if (!weighs_each_halt(keeper))
        return true;
    bool is_timed = !state->sleeps || (keeper->clock.has_advanced && !keeper->motion.omits_sleep);
    *account = id_pair(++keeper->serial, (uint32_t)state->tid);
    keeper->motion.now[state->core] = (struct core_sighting){
        is_timed && !keeper->is_paused ? *account : 0,
        hash_bytes(state->regs->values, sizeof state->regs->values), state->sleeps};
    return is_timed;
}

void timekeeper_end_halt(struct timekeeper *keeper)
{
    int64_t run_ns = keeper->run_ns;
    keeper->run_ns = 0;
    if (weighs_each_halt(keeper)) {
        struct timed_run run = slow_motion_weigh(&keeper->motion, run_ns, keeper->is_paused);
        time_accounts_credit(&keeper->accounts, account_of_thread(keeper->last_tid),
                             run.unsampled_ns);
        keeper->tasks->now_ns += run.elapsed_ns;
        run_ns = run.work_ns;
    }
    for (unsigned core = 0; core < keeper->cores; core++) {
        struct known_task *task = TAKE(keeper->running[core]);
        if (task && !keeper->is_paused)
            task->accounted_ns += run_ns;
    }
}

static void read_switches(struct timekeeper *keeper, uint64_t (*account_of)(int32_t tid))
{
    struct time_slice slice = switch_timer_read(&keeper->switches);
    if (!keeper->is_paused) {
        int32_t tid = slice.task ? task_table_tid(keeper->tasks, slice.task) : FIRMWARE_PID;
        time_accounts_credit(&keeper->accounts, account_of(tid), slice.time_ns);
        keeper->tasks->now_ns += slice.time_ns;
        if (slice.task)
            slice.task->accounted_ns += slice.time_ns;
        if (slice.task && slice.task->block.is_idle)
            keeper->idle_tid = tid;
    }
    if (switch_timer_disturbance(&keeper->switches) != DISTURBED)
        return;
    time_accounts_write_off(&keeper->accounts);
    switch_timer_fini(&keeper->switches);
    slow_motion_set_least_drag(&keeper->motion, USUAL_DRAG);
}

void timekeeper_read_switches(struct timekeeper *keeper)
{
    read_switches(keeper, account_of_thread);
}

void timekeeper_probe_wakes(struct timekeeper *keeper)
{
    while (wake_probe_run(&keeper->wakes)) {
        read_switches(keeper, account_of_probed_sleep);
        keeper->owes_sleep = true;
    }
}

/* The clock is not read at each interrupt, so the idle task's samples say how much of its time is
 * work. They may say too much: QEMU halts more readily in an interrupt than in a loop, sleep passes
 * faster than work, and breakpoints in handlers make QEMU translate them again. Or they miss wakes,
 * which only the probe can tell. Under both bounds, the error is under the larger one. */
static bool misjudges_interrupts(const struct timekeeper *keeper)
{
    static const double MOST_LOAD_BY_SAMPLES = 0.05, MOST_LOAD_OF_WAKES = 0.03;
    const struct switch_timer *timer = &keeper->switches;
    if (!keeper->motion.is_on || !keeper->has_idled || (keeper->has_slept && !timer->is_on))
        return false;
    double idle_share = timer->is_on ? share_of(timer->all_idle_ns, timer->elapsed_ns) : 1;
    double load_of_wakes = (keeper->has_slept_outside_idle ? 1 : idle_share) *
                           share_of(keeper->wakes.awake_ns, keeper->wakes.probed_ns);
    return keeper->motion.least_drag == DRAG_WITH_BREAKPOINTS ||
           load_of_wakes > MOST_LOAD_OF_WAKES ||
           idle_share * share_of(keeper->idle_task_interrupts, keeper->idle_task_samples) >
               MOST_LOAD_BY_SAMPLES;
}

/* These reasons hold for the rest of the recording. */
static const char *why_icount_allows_no_load(const struct timekeeper *keeper)
{
    if (keeper->icount == ICOUNT_AUTO_SHIFT)
        return "with -icount shift=auto, the core's speed keeps changing, so the weights are "
               "QEMU's own costs, and there is no load; use a fixed shift, such as 5";
    if (keeper->icount == ICOUNT_UNKNOWN)
        return "QEMU's option -icount cannot be read, so sleep may be left out, and there is no "
               "load; run Cairn on QEMU's machine and in its container, and QEMU without "
               "-readconfig";
    if (keeper->icount == ICOUNT_SLEEP_OFF && keeper->has_slept && keeper->clock.has_advanced &&
        !keeper->switches.is_on)
        return "with -icount sleep=off, this firmware's sleep cannot be timed, so the profile "
               "holds only its work, and no load; for both, use sleep=on (in Zephyr, "
               "CONFIG_QEMU_ICOUNT_SLEEP=y)";
    return NULL;
}

static const char *why_timing_allows_no_load(const struct timekeeper *keeper)
{
    if (misjudges_interrupts(keeper))
        return "the idle task's interrupts cannot be timed in QEMU, so there is no load; go by the "
               "other tasks' weights";
    if (!keeper->clock.has_advanced && (keeper->motion.has_slept || keeper->motion.omits_sleep))
        return "with -icount, QEMU offers no clock that times this firmware's sleep, so the "
               "profile holds only its work, and no load; for both, run QEMU without -icount";
    if (!keeper->switches.is_on && keeper->switches.all_delays_ns > keeper->motion.elapsed_ns / 20)
        return "stops at task switches delayed the firmware at first, and it may since have been "
               "catching up, so there is no load; record for longer, or on a less busy machine";
    if (switch_timer_disturbance(&keeper->switches) != UNDISTURBED ||
        !slow_motion_knows_sleep(&keeper->motion))
        return "too few samples fell on each burst of work to time the sleep between them, so "
               "there is no load; record for longer, or with a higher -F";
    return NULL;
}

static const char *describe_clock(const struct timekeeper *keeper)
{
    if (!keeper->clock.has_advanced)
        return "none that the emulator offers, so times are rough and devices overrated";
    return keeper->switches.is_on ? "the emulator's, read at each task switch"
                                  : "the emulator's, read at each sample";
}

static void tell_of_clock(const struct timekeeper *keeper, struct recording *recording,
                          bool ends_profile)
{
    const char *reason = why_icount_allows_no_load(keeper);
    if (!reason && ends_profile)
        reason = why_timing_allows_no_load(keeper);
    if (reason)
        recording_note(recording, NOTE_NO_LOAD, reason);
    if (keeper->motion.is_on)
        profile_set_property(recording_profile(recording), PROPERTY_FACT, FACT_CLOCK,
                             describe_clock(keeper));
}

static bool holds_idle_time(const struct timekeeper *keeper, uint64_t account)
{
    return account == account_of_probed_sleep((int32_t)account) ||
           (keeper->switches.is_on && account == account_of_thread(keeper->idle_tid));
}

static void add_unsampled(struct timekeeper *keeper, struct profile *profile, event_id event,
                          int64_t now_ns)
{
    struct pipeline *pipeline = keeper->tasks->pipeline;
    for (struct map_entry *owed = NULL; (owed = map_next(&keeper->accounts.owed_ns, owed));) {
        if (owed->key == COMMON_ACCOUNT || !owed->number)
            continue;
        const struct sample row = {
            .weight = (int64_t)owed->number,
            .stack = profile_intern_stack(profile, 0, profile_marker(profile, MARKER_NOT_SAMPLED)),
            .labels = holds_idle_time(keeper, owed->key) ? profile_idle_labels(profile) : 0,
            .event = event,
            .cpu = CPU_UNKNOWN};
        if (!pipeline_is_paused(pipeline, now_ns))
            pipeline_add_row(pipeline, (struct task){now_ns, FIRMWARE_PID, (int32_t)owed->key},
                             row);
        owed->number = 0;
    }
}

void timekeeper_settle(struct timekeeper *keeper, struct recording *recording, event_id event,
                       int64_t now_ns, bool ends_profile)
{
    if (!ends_profile && switch_timer_disturbance(&keeper->switches) != UNDISTURBED)
        time_accounts_defer(&keeper->accounts); /* it may yet be written off */
    time_accounts_settle(&keeper->accounts, &recording_profile(recording)->samples);
    slow_motion_close_accounts(&keeper->motion);
    if (ends_profile)
        add_unsampled(keeper, recording_profile(recording), event, now_ns);
    tell_of_clock(keeper, recording, ends_profile);
}
