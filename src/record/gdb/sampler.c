#include "record/gdb/sampler.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/idle_samples.h"
#include "profile/latency.h"
#include "record/gdb/held_samples.h"
#include "record/gdb/rtos/stack_use.h"
#include "record/gdb/timekeeper.h"

/* Walking all tasks costs as much as a sample for each, so it is done at few of the halts. */
enum { HALTS_A_TASK_WALK = 16 };
#define CLOCK_READING_INTERVAL_NS (20 * NS_PER_MS)

struct sampler {
    struct sampler_options with;
    struct rsp_client *client;
    unsigned cores;
    event_id running, waiting;
    struct target_ram ram;
    struct task_table tasks;
    struct task_walker walker;
    struct task_list listed;
    struct timekeeper keeper;
    struct held_samples held;
    uint64_t halts;
    int64_t clock_due_ns;
    bool told_of_refusal;
};

static struct profile *profile_of(const struct sampler *sampler)
{
    return recording_profile(sampler->with.recording);
}

static bool fetch(void *client, uint64_t address, uint8_t *bytes, size_t size)
{
    return rsp_client_read_memory(client, address, bytes, size);
}

static event_id add_time_event(struct profile *profile, const char *name, bool shown)
{
    return profile_intern_event(
        profile, (struct event){profile_intern_string(profile, name),
                                profile_intern_string(profile, UNIT_NANOSECONDS), .shown = shown});
}

/* Where a core runs no task. */
static int32_t tid_of_core(const struct sampler *sampler, unsigned core)
{
    return FIRMWARE_PID + (sampler->cores > 1 ? 1 + (int32_t)core : 0);
}

static void name_cores(struct sampler *sampler)
{
    for (unsigned core = 0; sampler->cores > 1 && core < sampler->cores; core++) {
        char name[16];
        snprintf(name, sizeof name, "core %u", core);
        pipeline_rename(sampler->with.pipeline,
                        (struct task){0, FIRMWARE_PID, tid_of_core(sampler, core)}, name);
    }
}

static void add_running(void *context, const struct core_sample *sample)
{
    struct sampler *sampler = context;
    const struct samples *rows = &profile_of(sampler)->samples;
    size_t row = rows->rows;
    pipeline_add_sample(sampler->with.pipeline, &sample->raw);
    sampler->keeper.is_paused = rows->rows == row;
    if (!sampler->keeper.is_paused)
        time_accounts_enter(&sampler->keeper.accounts, sample->account, row);
}

struct sampler *sampler_new(const struct sampler_options *options, struct error *err)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return as_null(fail_memory(err));
    sampler->with = *options;
    sampler->client = options->server->client;
    sampler->cores = options->method == READ_PCSR ? 1 : gdb_server_core_count(options->server);
    sampler->running = add_time_event(profile_of(sampler), "target-time", options->wall);
    if (options->wall)
        sampler->waiting = add_time_event(profile_of(sampler), EVENT_WAITING, true);
    sampler->ram = (struct target_ram){options->rtos->image, fetch, sampler->client};
    sampler->tasks = (struct task_table){options->rtos, &sampler->ram, options->pipeline,
                                         tid_of_core(sampler, sampler->cores - 1)};
    sampler->walker.tasks = &sampler->tasks;
    sampler->keeper = (struct timekeeper){options->server, options->description, &sampler->tasks};
    sampler->held = (struct held_samples){options->server, options->description, &sampler->walker,
                                          add_running, sampler};
    timekeeper_start(&sampler->keeper, sampler->cores);
    held_samples_init(&sampler->held, options->rtos->image);
    name_cores(sampler);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    held_samples_fini(&sampler->held);
    timekeeper_fini(&sampler->keeper);
    task_walker_fini(&sampler->walker);
    task_table_fini(&sampler->tasks);
    free(sampler);
}

static int32_t tid_of(struct sampler *sampler, struct known_task *task, unsigned core)
{
    return task ? task_table_tid(&sampler->tasks, task) : tid_of_core(sampler, core);
}

void sampler_add_run(struct sampler *sampler, int64_t run_ns)
{
    target_ram_forget(&sampler->ram);
    timekeeper_add_run(&sampler->keeper, run_ns);
}

void sampler_let_go(struct sampler *sampler)
{
    held_samples_give_up(&sampler->held);
    held_samples_remove_breakpoints(&sampler->held);
    rsp_client_resume(sampler->client);
    sampler->keeper.clock.has_reading = false;
}

void sampler_settle(struct sampler *sampler, int64_t now_ns, bool ends_profile)
{
    struct profile *profile = profile_of(sampler);
    if (ends_profile)
        held_samples_give_up(&sampler->held);
    timekeeper_settle(&sampler->keeper, sampler->with.recording, sampler->running, now_ns,
                      ends_profile);
    stack_use_report(&sampler->tasks, profile);
    if (sampler->keeper.accounts.failed || sampler->walker.failed || sampler->held.failed)
        profile->failure = PROFILE_NO_MEMORY;
}

void sampler_add_address(struct sampler *sampler, int64_t now_ns, uint64_t address)
{
    const struct raw_sample raw = {.task = {now_ns, FIRMWARE_PID, FIRMWARE_PID},
                                   .event = sampler->running,
                                   .cpu = CPU_UNKNOWN,
                                   .has_address = address != 0,
                                   .address = address};
    add_running(sampler, &(struct core_sample){raw, COMMON_ACCOUNT});
}

static void tell_of_refusal(struct sampler *sampler, uint64_t address)
{
    const struct memory_map *image = sampler->ram.image;
    if (sampler->told_of_refusal || memory_map_is_ram(image, address))
        return;
    sampler->told_of_refusal = true;
    monitor_warn(recording_monitor(sampler->with.recording),
                 "a stack leads to 0x%" PRIx64 ", which %s does not show to be RAM, so it is cut "
                 "there; if it is RAM, add --ram START END",
                 address, image->path);
}

/* A task's time that is not accounted for as running is spent waiting, here if anywhere. */
static void add_waiting(struct sampler *sampler, int64_t now_ns, const struct task_stack *stack,
                        bool is_ready)
{
    struct known_task *task = stack->task;
    const struct raw_sample sample = {.task = {now_ns, FIRMWARE_PID, tid_of(sampler, task, 0)},
                                      .event = sampler->waiting,
                                      .cpu = CPU_UNKNOWN,
                                      .weight = sampler->tasks.now_ns - task->accounted_ns,
                                      .state = is_ready ? STATE_RUNNABLE : STATE_BLOCKED,
                                      .walked = &stack->frames};
    if (!sampler->with.wall || task->block.is_idle || sample.weight <= 0)
        return;
    pipeline_add_sample(sampler->with.pipeline, &sample);
    task->accounted_ns = sampler->tasks.now_ns;
}

static bool is_running(struct sampler *sampler, const struct known_task *task)
{
    for (unsigned core = 0; core < sampler->cores; core++)
        if (task_table_current(&sampler->tasks, core) == task)
            return true;
    return false;
}

/* Walks the tasks that do not run. */
static void walk_tasks(struct sampler *sampler, int64_t now_ns)
{
    task_table_list(&sampler->tasks, &sampler->listed);
    for (size_t i = 0; i < sampler->listed.count; i++) {
        struct listed_task listed = sampler->listed.items[i];
        struct known_task *task = task_table_read(&sampler->tasks, listed.address);
        if (!task || is_running(sampler, task))
            continue;
        struct task_stack stack = task_walk_saved(&sampler->walker, task);
        if (rsp_client_check(sampler->client, NULL) && (stack.frames.count || !listed.is_doubtful))
            add_waiting(sampler, now_ns, &stack, listed.is_ready);
    }
}

void sampler_survey(struct sampler *sampler, int64_t now_ns)
{
    if (sampler->keeper.switches.is_on) {
        switch_timer_halt(&sampler->keeper.switches, &(struct unwind_regs){0});
        timekeeper_read_switches(&sampler->keeper);
    }
    rsp_client_halt(sampler->client);
    walk_tasks(sampler, now_ns);
    for (unsigned core = 0; core < sampler->cores; core++)
        task_table_current(&sampler->tasks, core);
    stack_use_measure(&sampler->tasks);
}

static bool sample_core(struct sampler *sampler, int64_t now_ns, unsigned core,
                        const struct unwind_regs *regs)
{
    bool pc_only = sampler->with.method == HALT_FOR_PC;
    uint64_t pc = unwind_regs_pc(regs) & ~UINT64_C(1);
    struct task_stack stack =
        pc_only ? (struct task_stack){0} : task_walk_core(&sampler->walker, core, regs);
    /* A walk that lost its connection half way says nothing about the firmware. */
    if (!rsp_client_check(sampler->client, NULL))
        return false;
    if (stack.frames.missing_addr)
        tell_of_refusal(sampler, stack.frames.missing_addr);
    struct core_state state = {core, tid_of(sampler, stack.task, core), regs, &stack,
                               .sleeps = memory_map_sleep_before(sampler->ram.image, pc) != 0};
    state.is_idle =
        state.sleeps || (stack.task && stack.task->block.is_idle && !stack.is_in_interrupt);
    struct core_sample sample = {
        .raw = {.task = {now_ns, FIRMWARE_PID, state.tid},
                .event = sampler->running,
                .cpu = sampler->cores > 1 ? core : CPU_UNKNOWN,
                .labels = state.is_idle ? profile_idle_labels(profile_of(sampler)) : 0,
                .has_address = true,
                .address = pc,
                .walked = pc_only ? NULL : &stack.frames},
        .core = core,
        .task = stack.task};
    if (timekeeper_see_core(&sampler->keeper, &state, &sample.account))
        held_samples_take(&sampler->held, &sample, stack.ends_in_handler);
    return true;
}

bool sampler_expects_stop(const struct sampler *sampler)
{
    return sampler->held.returns.is_armed ||
           (sampler->keeper.switches.is_on && rsp_client_is_at_watchpoint(sampler->client));
}

/* An emulator takes a while to resume, and samples in that time would all fall on the switch. */
static enum halt_yield sample_between_switches(struct sampler *sampler, int64_t now_ns)
{
    struct switch_timer *timer = &sampler->keeper.switches;
    struct unwind_regs regs;
    bool has_registers = switch_timer_halt(timer, &regs);
    bool switches = rsp_client_is_at_watchpoint(sampler->client);
    if (switches || now_ns >= sampler->clock_due_ns) {
        timekeeper_read_switches(&sampler->keeper);
        sampler->clock_due_ns = now_ns + CLOCK_READING_INTERVAL_NS;
    }
    if (switches || (has_registers && unwind_regs_pc(&regs) == timer->switch_pc))
        return YIELDED_NOTHING;
    return has_registers && sample_core(sampler, now_ns, 0, &regs) ? YIELDED_SAMPLES
                                                                   : YIELDED_NO_REGISTERS;
}

static enum halt_yield sample_cores(struct sampler *sampler, int64_t now_ns)
{
    bool pc_only = sampler->with.method == HALT_FOR_PC, has_any = false;
    rsp_client_halt(sampler->client);
    if (held_samples_pass_returns(&sampler->held))
        return YIELDED_NOTHING;
    for (unsigned core = 0; core < sampler->cores; core++) {
        struct unwind_regs regs;
        has_any |= gdb_server_select_core(sampler->with.server, core) &&
                   registers_read(sampler->with.description, sampler->client, pc_only, &regs) &&
                   sample_core(sampler, now_ns, core, &regs);
    }
    timekeeper_end_halt(&sampler->keeper);
    return has_any ? YIELDED_SAMPLES : YIELDED_NO_REGISTERS;
}

enum halt_yield sampler_take(struct sampler *sampler, int64_t now_ns)
{
    enum halt_yield yield =
        (sampler->keeper.switches.is_on ? sample_between_switches : sample_cores)(sampler, now_ns);
    if (yield == YIELDED_SAMPLES && sampler->with.wall && ++sampler->halts % HALTS_A_TASK_WALK == 0)
        walk_tasks(sampler, now_ns);
    timekeeper_probe_wakes(&sampler->keeper);
    return yield;
}
