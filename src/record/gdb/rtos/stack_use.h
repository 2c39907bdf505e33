/* How much of its stack each task has used at most. */
#pragma once

#include "record/gdb/rtos/task_table.h"

/* Notes that the task's stack pointer has been at an address, if that is in its stack. */
void stack_use_note(const struct task_table *table, struct known_task *task, uint64_t sp);

/* Looks in each known task's stack for where the kernel's paint ends. The target is halted. */
void stack_use_measure(struct task_table *table);

/* Gives each task's thread its stack's size and use. */
void stack_use_report(struct task_table *table, struct profile *profile);
