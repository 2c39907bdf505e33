#include "record/gdb/timing/wake_probe.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "record/gdb/timing/qemu.h"

#define WINDOW_NS (20 * NS_PER_MS)
#define LONGEST_GAP_NS (2 * NS_PER_SECOND)
#define PATIENCE_NS (50 * NS_PER_MS) /* of the host's time */
enum { MOST_RUNS_A_WINDOW = 64, WINDOWS_A_GAP = 15 };

void wake_probe_see_sleep(struct wake_probe *probe, uint64_t pc)
{
    probe->sleeper = probe->timer->current;
    probe->sleep_pc = pc;
}

/* False if the target had to be halted, or has stopped at a switch. */
static bool await_stop(struct switch_timer *timer)
{
    rsp_client_wait(timer->client, clock_monotonic_ns() + PATIENCE_NS, -1);
    bool has_stopped = !rsp_client_is_running(timer->client);
    if (!has_stopped)
        switch_timer_halt(timer, &(struct unwind_regs){0});
    target_ram_forget(timer->tasks->ram);
    return has_stopped && !rsp_client_is_at_watchpoint(timer->client);
}

/* The second step adds what the first stop owes the clock: see qemu_pass_write(). */
static bool run_to_wake(struct switch_timer *timer)
{
    qemu_start_step_to_wake(timer->client);
    bool has_woken = await_stop(timer);
    qemu_end_step_to_wake(timer->client);
    if (!has_woken)
        return false;
    timer->clock->has_just_woken = true;
    rsp_client_resume_by(timer->client, "s");
    return await_stop(timer);
}

static void run_to_sleep(struct switch_timer *timer, uint64_t wfi_address)
{
    qemu_break_at(timer->client, wfi_address, true);
    rsp_client_resume(timer->client);
    await_stop(timer);
    qemu_break_at(timer->client, wfi_address, false);
}

/* A pause of the host may enter the clock at a stop, so the longest wake counts only for as much
 * as the second longest. */
static void count_wake(struct wake_probe *probe, int64_t awake_ns)
{
    int64_t shorter_ns = MIN(awake_ns, probe->longest_wake_ns);
    probe->awake_ns += shorter_ns + MAX(shorter_ns - probe->second_wake_ns, 0);
    probe->second_wake_ns = MAX(probe->second_wake_ns, shorter_ns);
    probe->longest_wake_ns = MAX(probe->longest_wake_ns, awake_ns);
}

/* What the sleeper does before its first sleep is no wake. */
static void run_once(struct wake_probe *probe)
{
    struct switch_timer *timer = probe->timer;
    uint64_t wfi_address = memory_map_sleep_before(timer->tasks->rtos->image, probe->sleep_pc);
    struct unwind_regs regs;
    if (!registers_read(timer->description, timer->client, true, &regs))
        return;
    uint64_t pc = unwind_regs_pc(&regs) & ~UINT64_C(1);
    if (pc != wfi_address && pc != probe->sleep_pc) {
        run_to_sleep(timer, wfi_address);
    } else if (run_to_wake(timer)) {
        switch_timer_advance(timer);
        run_to_sleep(timer, wfi_address);
        count_wake(probe, switch_timer_advance(timer));
        return;
    }
    switch_timer_advance(timer);
}

bool wake_probe_run(struct wake_probe *probe)
{
    struct switch_timer *timer = probe->timer;
    struct probe_window *window = &probe->window;
    if (!timer->is_on || !probe->sleep_pc || timer->current != probe->sleeper ||
        timer->elapsed_ns < probe->due_ns || !rsp_client_check(timer->client, NULL))
        return false;
    switch_timer_advance(timer);
    int64_t start_ns = timer->elapsed_ns;
    if (!window->runs++)
        window->start_ns = start_ns;
    run_once(probe);
    window->probed_ns += timer->elapsed_ns - start_ns;
    probe->probed_ns += timer->elapsed_ns - start_ns;
    if (window->probed_ns >= WINDOW_NS || window->runs == MOST_RUNS_A_WINDOW) {
        int64_t span_ns = MAX(timer->elapsed_ns - window->start_ns, WINDOW_NS);
        probe->due_ns = timer->elapsed_ns + MIN(span_ns * WINDOWS_A_GAP, LONGEST_GAP_NS);
        *window = (struct probe_window){0};
    }
    return true;
}
