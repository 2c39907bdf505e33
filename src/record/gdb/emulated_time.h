/*
 * The target's own time, where it parts from the host's. On a board the two agree. With -icount,
 * QEMU's clock follows the instructions, which it runs at an uneven pace and some thirty times
 * faster than the clock says, but it sleeps through a wfi in the host's time. So halts nearly
 * always find the core asleep. An idle task that spins costs the host more than most work does.
 *
 * The clock's advance between two samples is no cure, since whole bursts of work begin and end
 * between them. Instead a watchpoint stops the emulator at each task switch, where the clock is
 * read: each task's time is then exact, and its samples share it. QEMU is slowed down as well, so
 * that enough of them fall on work.
 */
#pragma once

#include "record/gdb/remote/target_registers.h"
#include "record/gdb/rtos/task_table.h"

/* Set the first three members; the rest start as zeros. */
struct emulated_time {
    struct rsp_client *client;
    struct target_xml *description;
    struct task_table *tasks;

    bool is_on;
    uint64_t watched;   /* the kernel's pointer to its task */
    uint64_t switch_pc; /* where the last switch left the core */
    double ns_per_count;
    uint32_t count;                  /* of the clock, at the last reading */
    uint32_t periods, period_counts; /* of SysTick: at that reading, and in each */
    uint32_t period_start;           /* the count at which that period began */
    uint64_t current;                /* the address of the task that has run since */
    /* Stops delay the firmware's work, and so shorten its next idle time, which is given it back.
     * Idle time is also held back here for as long as the firmware seems disturbed. */
    int64_t owed_idle_ns;
    int64_t all_delays_ns, all_idle_ns, elapsed_ns;
    uint64_t switches;
};

/* So long a task has run. It is NULL if the kernel had none. */
struct time_slice {
    struct known_task *task;
    int64_t time_ns;
};

/* For a QEMU with -icount, halted. False if no kernel's switches and clock can be read. */
bool emulated_time_start(struct emulated_time *time);

/* Leaves the emulator as it was, and halted. */
void emulated_time_fini(struct emulated_time *time);

/* Halts the target. True, with its registers, unless it has stopped at a switch. */
bool emulated_time_halt(struct emulated_time *time, struct unwind_regs *regs);

/* Reads the clock of the halted target, and gives the time since the last reading. If it has
 * stopped at a switch, that is made first. */
struct time_slice emulated_time_read(struct emulated_time *time);

/* Whether the firmware may miss deadlines, because the stops have taken over half of its slack or
 * a quarter of its time. Under a twentieth of its time, they cannot move a figure by more. */
enum disturbance { UNDISTURBED, PERHAPS_DISTURBED, DISTURBED };
enum disturbance emulated_time_disturbance(const struct emulated_time *time);
