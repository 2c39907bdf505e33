#include "record/gdb/sampler.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/idle_samples.h"
#include "profile/latency.h"
#include "record/gdb/gdb_recorder.h"
#include "record/gdb/remote/qemu.h"
#include "record/gdb/rtos/stack_use.h"

/* Walking all tasks costs as much as a sample for each, so it is done at few of the halts. */
enum { HALTS_A_TASK_WALK = 16 };
/* The account for the host's time, which all samples share. Others are threads' ids. */
enum { COMMON_ACCOUNT = 0 };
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
    struct time_accounts accounts;
    uint64_t halts;
    int64_t run_ns; /* since the last sample */
    bool is_paused; /* the pipeline dropped the last sample, so time does not count either */
    bool has_idled, has_slept, told_of_refusal;

    bool has_slowed_qemu;
    bool omits_idle; /* how long it lasts cannot be known */
    uint64_t idle_task_samples, idle_task_interrupts;
    struct emulated_time emulated;
    int64_t clock_due_ns;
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
    sampler->emulated =
        (struct emulated_time){sampler->client, options->description, &sampler->tasks};
    name_cores(sampler);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    emulated_time_fini(&sampler->emulated);
    if (sampler->has_slowed_qemu) {
        rsp_client_halt(sampler->client);
        qemu_slow_down(sampler->client, false);
    }
    time_accounts_fini(&sampler->accounts);
    task_walker_fini(&sampler->walker);
    task_table_fini(&sampler->tasks);
    free(sampler);
}

static int32_t tid_of(struct sampler *sampler, struct known_task *task, unsigned core)
{
    return task ? task_table_tid(&sampler->tasks, task) : tid_of_core(sampler, core);
}

/* Time. */

static void credit_host_time(struct sampler *sampler, int64_t run_ns, unsigned cores)
{
    time_accounts_credit(&sampler->accounts, COMMON_ACCOUNT, run_ns * cores);
    sampler->tasks.now_ns += run_ns * cores / sampler->cores;
}

void sampler_add_run(struct sampler *sampler, int64_t run_ns)
{
    target_ram_forget(&sampler->ram);
    if (sampler->emulated.is_on || sampler->is_paused)
        return;
    sampler->run_ns += run_ns;
    if (!sampler->omits_idle) /* or else the next sample tells whether it counts */
        credit_host_time(sampler, run_ns, sampler->cores);
}

static void read_emulated_time(struct sampler *sampler, int64_t now_ns)
{
    struct time_slice slice = emulated_time_read(&sampler->emulated);
    sampler->clock_due_ns = now_ns + CLOCK_READING_INTERVAL_NS;
    if (sampler->is_paused)
        return;
    time_accounts_credit(&sampler->accounts, tid_of(sampler, slice.task, 0), slice.time_ns);
    sampler->tasks.now_ns += slice.time_ns;
    if (slice.task)
        slice.task->accounted_ns += slice.time_ns;
}

/* Until a core idles the host's time will do, and costs far fewer requests. */
static void notice_idleness(struct sampler *sampler)
{
    if (sampler->has_idled)
        return;
    sampler->has_idled = true;
    if (!qemu_counts_instructions(sampler->client))
        return;
    qemu_slow_down(sampler->client, true);
    sampler->has_slowed_qemu = true;
    sampler->omits_idle = sampler->cores > 1 || !emulated_time_start(&sampler->emulated);
    sampler->run_ns = 0;
}

/* QEMU halts more readily in an interrupt than in a loop, and the clock is not read at interrupts.
 * Up to this share of the samples, that moves the load by a few points at most. */
static bool overrates_interrupts(const struct sampler *sampler)
{
    return sampler->emulated.is_on && !sampler->has_slept &&
           sampler->idle_task_interrupts > sampler->idle_task_samples / 16;
}

static void tell_of_clock(struct sampler *sampler, bool ends_profile)
{
    struct recording *recording = sampler->with.recording;
    if (sampler->omits_idle ||
        (ends_profile && emulated_time_disturbance(&sampler->emulated) != UNDISTURBED)) {
        recording_note(recording, NOTE_NO_LOAD,
                       "with -icount, QEMU does not let Cairn time this firmware's idleness, so "
                       "the profile holds only its work, and no load; for both, run QEMU without "
                       "-icount");
    } else if (sampler->emulated.is_on && ends_profile) {
        profile_set_property(profile_of(sampler), PROPERTY_FACT, FACT_CLOCK,
                             "the emulator's, read at each task switch");
        if (overrates_interrupts(sampler))
            recording_note(recording, NOTE_NO_LOAD,
                           "QEMU overrates the interrupts of an idle task that spins, so there is "
                           "no load; go by the tasks' weights, or let that task sleep");
    }
}

void sampler_settle(struct sampler *sampler, int64_t now_ns, bool ends_profile)
{
    struct profile *profile = profile_of(sampler);
    time_accounts_settle(&sampler->accounts, &profile->samples);
    stack_use_report(&sampler->tasks, profile);
    tell_of_clock(sampler, ends_profile);
    for (struct map_entry *owed = NULL;
         ends_profile && (owed = map_next(&sampler->accounts.owed_ns, owed));) {
        if (owed->key == COMMON_ACCOUNT || !owed->number)
            continue;
        pipeline_add_not_sampled(sampler->with.pipeline,
                                 (struct task){now_ns, FIRMWARE_PID, (int32_t)owed->key},
                                 sampler->running, (int64_t)owed->number);
        owed->number = 0;
    }
    if (sampler->accounts.failed || sampler->walker.failed)
        profile->failure = PROFILE_NO_MEMORY;
}

/* Samples. */

static void add_running(struct sampler *sampler, struct raw_sample *sample)
{
    const struct samples *rows = &profile_of(sampler)->samples;
    size_t row = rows->rows;
    sample->event = sampler->running;
    pipeline_add_sample(sampler->with.pipeline, sample);
    sampler->is_paused = rows->rows == row;
    if (!sampler->is_paused)
        time_accounts_enter(&sampler->accounts,
                            sampler->emulated.is_on ? sample->task.tid : COMMON_ACCOUNT, row);
}

void sampler_add_address(struct sampler *sampler, int64_t now_ns, uint64_t address)
{
    add_running(sampler, &(struct raw_sample){.task = {now_ns, FIRMWARE_PID, FIRMWARE_PID},
                                              .cpu = CPU_UNKNOWN,
                                              .has_address = address != 0,
                                              .address = address});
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
    if (sampler->emulated.is_on) {
        emulated_time_halt(&sampler->emulated, &(struct unwind_regs){0});
        read_emulated_time(sampler, now_ns);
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
    bool sleeps = memory_map_sleeps_before(sampler->ram.image, pc);
    bool in_idle_task = stack.task && stack.task->block.is_idle;
    bool is_idle = sleeps || (in_idle_task && !stack.is_in_interrupt);
    sampler->has_slept |= sleeps;
    sampler->idle_task_samples += in_idle_task;
    sampler->idle_task_interrupts += in_idle_task && !is_idle;
    if (is_idle)
        notice_idleness(sampler);
    if (sampler->omits_idle && is_idle)
        return true;
    if (sampler->omits_idle)
        credit_host_time(sampler, sampler->run_ns, 1);
    add_running(sampler, &(struct raw_sample){
                             .task = {now_ns, FIRMWARE_PID, tid_of(sampler, stack.task, core)},
                             .cpu = sampler->cores > 1 ? core : CPU_UNKNOWN,
                             .labels = is_idle ? profile_idle_labels(profile_of(sampler)) : 0,
                             .has_address = true,
                             .address = pc,
                             .walked = pc_only ? NULL : &stack.frames});
    if (stack.task)
        stack.task->accounted_ns += sampler->run_ns;
    return true;
}

bool sampler_expects_stop(const struct sampler *sampler)
{
    return sampler->emulated.is_on && rsp_client_is_at_watchpoint(sampler->client);
}

/* An emulator takes a while to resume, and samples in that time would all fall on the switch. */
static enum halt_yield sample_emulator(struct sampler *sampler, int64_t now_ns)
{
    struct unwind_regs regs;
    bool has_registers = emulated_time_halt(&sampler->emulated, &regs);
    bool switches = sampler_expects_stop(sampler);
    if (switches || now_ns >= sampler->clock_due_ns)
        read_emulated_time(sampler, now_ns);
    if (switches && emulated_time_disturbance(&sampler->emulated) == DISTURBED) {
        emulated_time_fini(&sampler->emulated);
        sampler->omits_idle = true;
    }
    if (switches || (has_registers && unwind_regs_pc(&regs) == sampler->emulated.switch_pc))
        return YIELDED_NOTHING;
    return has_registers && sample_core(sampler, now_ns, 0, &regs) ? YIELDED_SAMPLES
                                                                   : YIELDED_NO_REGISTERS;
}

static enum halt_yield sample_cores(struct sampler *sampler, int64_t now_ns)
{
    bool pc_only = sampler->with.method == HALT_FOR_PC, has_any = false;
    rsp_client_halt(sampler->client);
    for (unsigned core = 0; core < sampler->cores; core++) {
        struct unwind_regs regs;
        has_any |= gdb_server_select_core(sampler->with.server, core) &&
                   registers_read(sampler->with.description, sampler->client, pc_only, &regs) &&
                   sample_core(sampler, now_ns, core, &regs);
    }
    sampler->run_ns = 0;
    return has_any ? YIELDED_SAMPLES : YIELDED_NO_REGISTERS;
}

enum halt_yield sampler_take(struct sampler *sampler, int64_t now_ns)
{
    enum halt_yield yield =
        (sampler->emulated.is_on ? sample_emulator : sample_cores)(sampler, now_ns);
    if (yield == YIELDED_SAMPLES && sampler->with.wall && ++sampler->halts % HALTS_A_TASK_WALK == 0)
        walk_tasks(sampler, now_ns);
    return yield;
}
