#include "record/gdb/emulated_time.h"

#include "record/gdb/image/next_store.h"
#include "record/gdb/remote/qemu.h"

/* SysTick's reload and current values, and whether its interrupt is pending. Reading these changes
 * nothing. */
#define SYST_RVR UINT32_C(0xe000e014)
#define ICSR UINT32_C(0xe000ed04)
enum { ICSR_PENDSTSET = 1 << 26 };

/* Fewer say more about one pause of the host than about the firmware. */
enum { SWITCHES_TO_JUDGE_BY = 100 };

static bool is_tick_pending(struct emulated_time *time)
{
    uint32_t state;
    return rsp_client_read_u32(time->client, ICSR, &state) && state & ICSR_PENDSTSET;
}

/* SysTick counts down, and the kernel counts its periods, a little after each has ended. */
static bool read_systick(struct emulated_time *time, uint32_t *count)
{
    const struct rtos *rtos = time->tasks->rtos;
    struct systick_past past = {0};
    uint8_t bytes[8];
    if (!rtos->kind->read_past(rtos, time->tasks->ram, &past) ||
        !rsp_client_read_memory(time->client, SYST_RVR, bytes, sizeof bytes))
        return false;
    struct cursor in = cursor_over(bytes, sizeof bytes);
    uint32_t reload = cursor_u32(&in), left = cursor_u32(&in);
    if (!past.has_pending && is_tick_pending(time))
        past.cycles += reload + 1;
    /* A tickless sleep has a longer period, and is counted in the usual ones afterwards. */
    time->period_counts = time->period_counts ? MIN(time->period_counts, reload + 1) : reload + 1;
    time->period_start += (past.periods - time->periods) * time->period_counts;
    time->periods = past.periods;
    *count = time->period_start + past.cycles + (left ? reload - left : 0);
    if (time->is_on && (int32_t)(*count - time->count) < 0)
        *count += reload + 1;
    if (time->is_on && (int32_t)(*count - time->count) < 0) /* the kernel is just setting it */
        *count = time->count;
    return reload != 0;
}

static bool read_clock(struct emulated_time *time, uint32_t *count)
{
    uint64_t cycles;
    if (time->description->is_cortex_m)
        return read_systick(time, count);
    if (!registers_read_cycles(time->description, time->client, &cycles))
        return false;
    *count = cycles;
    return true;
}

static unsigned pointer_size(const struct emulated_time *time)
{
    return arch_pointer_size(time->description->arch);
}

bool emulated_time_start(struct emulated_time *time)
{
    const struct rtos *rtos = time->tasks->rtos;
    if (!rtos->has_layout)
        return false;
    time->watched = (rtos->kind->chosen_pointer ? rtos->kind->chosen_pointer
                                                : rtos->kind->current_pointer)(rtos, 0);
    /* With -icount, RISC-V's mcycle counts nanoseconds. */
    double hz = time->description->is_cortex_m ? qemu_systick_hz(time->client) : 1e9;
    if (!time->watched || !(hz >= 1) || !read_clock(time, &time->count) ||
        !qemu_watch_writes(time->client, time->watched, pointer_size(time), true))
        return false;
    time->ns_per_count = 1e9 / hz;
    time->current = target_ram_word(time->tasks->ram, time->watched);
    return time->is_on = true;
}

bool emulated_time_halt(struct emulated_time *time, struct unwind_regs *regs)
{
    rsp_client_halt(time->client);
    if (rsp_client_is_at_watchpoint(time->client) ||
        !registers_read(time->description, time->client, false, regs))
        return false;
    if (next_store_may_reach(time->tasks->rtos->image, regs, time->watched))
        qemu_report_overtaken_hit(time->client, unwind_regs_pc(regs));
    return !rsp_client_is_at_watchpoint(time->client);
}

void emulated_time_fini(struct emulated_time *time)
{
    if (!time->is_on)
        return;
    emulated_time_halt(time, &(struct unwind_regs){0});
    qemu_watch_writes(time->client, time->watched, pointer_size(time), false);
    time->is_on = false;
}

static int64_t read_advance_ns(struct emulated_time *time)
{
    uint32_t before = time->count, count;
    if (read_clock(time, &count))
        time->count = count;
    int64_t advance_ns = (int64_t)((time->count - before) * time->ns_per_count);
    time->elapsed_ns += advance_ns;
    return advance_ns;
}

struct time_slice emulated_time_read(struct emulated_time *time)
{
    struct time_slice slice = {task_table_find(time->tasks, time->current), read_advance_ns(time)};
    if (slice.task && slice.task->block.is_idle) {
        time->all_idle_ns += slice.time_ns;
        time->owed_idle_ns += slice.time_ns;
        slice.time_ns = emulated_time_disturbance(time) == UNDISTURBED ? time->owed_idle_ns : 0;
        time->owed_idle_ns -= slice.time_ns;
    }
    if (rsp_client_is_at_watchpoint(time->client)) {
        qemu_pass_write(time->client, time->watched, pointer_size(time));
        target_ram_forget(time->tasks->ram);
        int64_t delay_ns = read_advance_ns(time);
        time->owed_idle_ns += delay_ns;
        time->all_delays_ns += delay_ns;
        time->switches++;
        time->current = target_ram_word(time->tasks->ram, time->watched);
        struct unwind_regs regs;
        registers_read(time->description, time->client, true, &regs);
        time->switch_pc = unwind_regs_pc(&regs);
    }
    return slice;
}

enum disturbance emulated_time_disturbance(const struct emulated_time *time)
{
    /* A busy host wakes a sleeping core late, which passes for slack: hence the upper bound. */
    int64_t bearable_ns = MIN(MAX(time->all_idle_ns, time->elapsed_ns / 20), time->elapsed_ns / 4);
    if (!time->is_on || time->all_delays_ns <= bearable_ns)
        return UNDISTURBED;
    return time->switches < SWITCHES_TO_JUDGE_BY ? PERHAPS_DISTURBED : DISTURBED;
}
