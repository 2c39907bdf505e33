/*
 * A small scheduler that lays its data out as FreeRTOS, ThreadX or Zephyr does: -DLAYOUT names the
 * header. It runs on a Cortex-M3, and with FreeRTOS's layout on RV32 and a Cortex-A too.
 *
 * Every ten ticks "heavy" and "light" wake, and spend 6 to 1 in shared_work(). At 32 ns for an
 * instruction that is 43.75% of the time. "waiter" never wakes, and "heavy" has once been deep.
 * All data is initialised here, so the ELF file alone holds a kernel that is ready to start.
 */
#include <stdbool.h>
#include <stdint.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa, used))
#endif

/* So many times shorter are the ticks and the work. */
#ifndef HASTE
#define HASTE 1
#endif

enum { HEAVY, LIGHT, WAITER, IDLE, TASK_COUNT };
enum {
    STACK_WORDS = 256,
    TICKS_A_ROUND = 10,
    LOOPS_A_UNIT = (int)(9766 / HASTE),
    DEEP_BYTES = 600
};

typedef uintptr_t word;
void heavy_task(void), light_task(void), waiter_task(void);
static void rest(void);

#ifdef __riscv
#include "rv32_port.h"
#elif __ARM_ARCH_PROFILE == 'A'
#include "cortex_a_port.h"
#else
#include "cortex_m_port.h"
#endif

/* It defines the stacks, and set_ready(), is_ready(), save_context(), choose() and count_tick(). */
#include LAYOUT

static int running = HEAVY;
static bool has_started = STARTS_IN_A_TASK;
/* The firmware's own view, for the tests. */
volatile uint32_t ticks, wakes[TASK_COUNT];

/* Takes the context of the task that ran, if any. Gives the next one's, or 0 to wait and ask again.
 */
KEEP word *switch_tasks(word *context)
{
    if (context && has_started)
        save_context(running, context);
    has_started = true;
    running = is_ready(LIGHT) ? LIGHT : is_ready(WAITER) ? WAITER : is_ready(HEAVY) ? HEAVY : IDLE;
    return choose(running);
}

/* True if a task has woken. */
KEEP bool on_tick(void)
{
    ticks++;
#ifdef TICK_LOOPS
    unsigned loops = TICK_LOOPS;
    COUNT_DOWN(loops);
#endif
    if (count_tick() % TICKS_A_ROUND)
        return false;
    set_ready(HEAVY, true);
    set_ready(LIGHT, true);
    return true;
}

KEEP void wait_for_work(int task)
{
    mask_interrupts();
    set_ready(task, false);
    unmask_and_yield();
    wakes[task]++;
}

KEEP void shared_work(unsigned loops)
{
    COUNT_DOWN(loops);
}

KEEP void go_deep(void)
{
    volatile char bytes[DEEP_BYTES];
    bytes[0] = 0;
}

KEEP void heavy_task(void)
{
    for (go_deep();; wait_for_work(HEAVY))
        shared_work(6 * LOOPS_A_UNIT);
}

KEEP void light_task(void)
{
    for (;; wait_for_work(LIGHT))
        shared_work(LOOPS_A_UNIT);
}

KEEP void waiter_task(void)
{
    for (;;)
        wait_for_work(WAITER);
}

static void rest(void)
{
#ifndef SPINS
    __asm__ volatile("wfi");
#endif
}
