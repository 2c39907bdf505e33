/*
 * Whole stacks of a kernel's tasks. Unwind rules alone do not give them:
 *
 * - They lead on above a task's entry, into a launcher or to a return address that the kernel made
 *   up. The stack is cut at the entry, which is its root.
 * - They end in the assembly that switches tasks, and in a Cortex-M's handler if the server offers
 *   no process stack pointer. The walk then goes on from the interrupted task's context. Where that
 *   lies, and in which layout, depends on the port and on how far the assembly has come. So each
 *   place is tried, and one is believed only if the walk from it reaches the task's known root.
 */
#pragma once

#include "record/gdb/rtos/task_table.h"

struct task_stack {
    struct unwind_frames frames; /* borrowed until the next walk */
    struct known_task *task;     /* NULL outside any */
    bool is_in_interrupt;
    bool ends_in_handler; /* on a Cortex-R or Cortex-A: see held_samples.h */
};

/* Set `tasks`; the rest starts as zeros. */
struct task_walker {
    struct task_table *tasks;
    VECTOR(struct unwind_frame) frames;
    bool failed; /* memory ran out */
};

void task_walker_fini(struct task_walker *walker);

/* The stack of what a halted core runs. It serves for firmware without a kernel too. */
struct task_stack task_walk_core(struct task_walker *walker, unsigned core,
                                 const struct unwind_regs *regs);

/* The stack of a task that does not run. It has no frames if its context cannot be found. */
struct task_stack task_walk_saved(struct task_walker *walker, struct known_task *task);
