#include "record/gdb/timing/switch_timer.h"

#include "record/gdb/timing/next_store.h"
#include "record/gdb/timing/qemu.h"

/* Fewer say more about one pause of the host than about the firmware. */
enum { SWITCHES_TO_JUDGE_BY = 100 };

static unsigned pointer_size(const struct switch_timer *timer)
{
    return arch_pointer_size(timer->description->arch);
}

static int64_t read_advance_ns(struct switch_timer *timer)
{
    int64_t advance_ns;
    target_clock_read(timer->clock, 0, &advance_ns);
    timer->elapsed_ns += advance_ns;
    return advance_ns;
}

int64_t switch_timer_advance(struct switch_timer *timer)
{
    int64_t advance_ns = read_advance_ns(timer);
    timer->slice_ns += advance_ns;
    return advance_ns;
}

void switch_timer_start(struct switch_timer *timer)
{
    const struct rtos *rtos = timer->tasks->rtos;
    if (!rtos->has_layout)
        return;
    timer->watched = (rtos->kind->chosen_pointer ? rtos->kind->chosen_pointer
                                                 : rtos->kind->current_pointer)(rtos, 0);
    target_clock_read(timer->clock, 0, &(int64_t){0});
    timer->current = target_ram_word(timer->tasks->ram, timer->watched);
    timer->is_on = timer->watched && timer->clock->has_reading && !timer->clock->wraps &&
                   qemu_watch_writes(timer->client, timer->watched, pointer_size(timer), true);
}

bool switch_timer_halt(struct switch_timer *timer, struct unwind_regs *regs)
{
    rsp_client_halt(timer->client);
    if (rsp_client_is_at_watchpoint(timer->client) ||
        !registers_read(timer->description, timer->client, false, regs))
        return false;
    if (next_store_may_reach(timer->tasks->rtos->image, regs, timer->watched))
        qemu_report_overtaken_hit(timer->client, unwind_regs_pc(regs));
    return !rsp_client_is_at_watchpoint(timer->client);
}

void switch_timer_fini(struct switch_timer *timer)
{
    if (!timer->is_on)
        return;
    switch_timer_halt(timer, &(struct unwind_regs){0});
    qemu_watch_writes(timer->client, timer->watched, pointer_size(timer), false);
    timer->is_on = false;
}

struct time_slice switch_timer_read(struct switch_timer *timer)
{
    switch_timer_advance(timer);
    struct time_slice slice = {task_table_find(timer->tasks, timer->current), timer->slice_ns};
    timer->slice_ns = 0;
    if (slice.task && slice.task->block.is_idle) {
        timer->all_idle_ns += slice.time_ns;
        slice.time_ns += timer->owed_idle_ns;
        timer->owed_idle_ns = 0;
    }
    if (rsp_client_is_at_watchpoint(timer->client)) {
        qemu_pass_write(timer->client, timer->watched, pointer_size(timer));
        target_ram_forget(timer->tasks->ram);
        int64_t delay_ns = read_advance_ns(timer);
        timer->owed_idle_ns += delay_ns;
        timer->all_delays_ns += delay_ns;
        timer->switches++;
        timer->current = target_ram_word(timer->tasks->ram, timer->watched);
        struct unwind_regs regs;
        registers_read(timer->description, timer->client, true, &regs);
        timer->switch_pc = unwind_regs_pc(&regs);
    }
    return slice;
}

enum disturbance switch_timer_disturbance(const struct switch_timer *timer)
{
    /* A busy host wakes a sleeping core late, which passes for slack: hence the upper bound. */
    int64_t bearable_ns =
        MIN(MAX(timer->all_idle_ns, timer->elapsed_ns / 20), timer->elapsed_ns / 4);
    bool has_few_jumps = (int64_t)timer->switches * timer->jump_ns <= timer->elapsed_ns / 20;
    if (!timer->is_on || (timer->all_delays_ns <= bearable_ns && has_few_jumps))
        return UNDISTURBED;
    return timer->switches < SWITCHES_TO_JUDGE_BY ? PERHAPS_DISTURBED : DISTURBED;
}
