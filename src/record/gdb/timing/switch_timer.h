/*
 * Exact times of a kernel's tasks, in QEMU with -icount. A watchpoint stops the emulator at each
 * task switch, where the clock is read, and each task's samples share its time. Unlike samples,
 * which come when the host lets them, this misses no burst of work however busy the host is.
 */
#pragma once

#include "record/gdb/rtos/task_table.h"
#include "record/gdb/timing/target_clock.h"

/* Set the first five members; the rest start as zeros. */
struct switch_timer {
    struct rsp_client *client;
    struct target_xml *description;
    struct task_table *tasks;
    struct target_clock *clock;
    int64_t jump_ns; /* the most that the clock gains at a stop, before it can be read */

    bool is_on;
    uint64_t watched;   /* the kernel's pointer to its task */
    uint64_t switch_pc; /* where the last switch left the core */
    uint64_t current;   /* the address of the task that has run since the last reading */
    int64_t slice_ns;   /* what has been read of its next slice */
    /* Stops delay the firmware's work, and so shorten its next idle time, which gets it back. */
    int64_t owed_idle_ns;
    int64_t all_delays_ns, all_idle_ns, elapsed_ns;
    uint64_t switches;
};

/* So long a task has run. It is NULL if the kernel had none. */
struct time_slice {
    struct known_task *task;
    int64_t time_ns;
};

/* For a halted target. It stays off if no kernel's switches and clock can be read. */
void switch_timer_start(struct switch_timer *timer);

/* Removes the watchpoint, and leaves the target halted. */
void switch_timer_fini(struct switch_timer *timer);

/* Halts the target. True, with its registers, unless it has stopped at a switch. */
bool switch_timer_halt(struct switch_timer *timer, struct unwind_regs *regs);

/* Reads the clock of the halted target, and gives the time since the last reading. */
int64_t switch_timer_advance(struct switch_timer *timer);

/* The same, but gives all time since the last slice. If the target has stopped at a switch, that is
 * made first. */
struct time_slice switch_timer_read(struct switch_timer *timer);

/* Whether the firmware may miss deadlines, because the stops have taken over half of its slack or
 * a quarter of its time. Under a twentieth of its time, they cannot move a figure by more. The
 * clock's jumps pass for the tasks' time, so more of them than that count as a disturbance too. */
enum disturbance { UNDISTURBED, PERHAPS_DISTURBED, DISTURBED };
enum disturbance switch_timer_disturbance(const struct switch_timer *timer);
