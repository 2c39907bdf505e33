/* The tasks that a recording has met, and the threads that stand for them in its profile. */
#pragma once

#include "base/map.h"
#include "record/firmware.h"
#include "record/gdb/rtos/rtos.h"

struct known_task {
    struct rtos_task block;
    int32_t tid; /* 0 until it is needed */
    /* Where the frame of its outermost function ends, once a walk has been there. It is the same
     * for all walks of the task, and for those of no other. */
    uint64_t root_cfa;
    uint64_t lowest_used; /* of its stack; 0 if not known */
    bool is_measured;     /* by the kernel's paint, and not only where samples found it */
    unsigned unchecked;   /* samples since the kernel last said that it is this task which runs */
    int64_t accounted_ns; /* the target's time up to which it has been seen to run or to wait */
};

/* Set the first four members; the rest start as zeros. */
struct task_table {
    const struct rtos *rtos;
    struct target_ram *ram;
    struct pipeline *pipeline;
    int32_t last_tid;

    int64_t now_ns;    /* the target's time, which the caller moves on */
    bool has_replaced; /* a new task has been seen in the memory of an old one */
    struct map tids;   /* by a hash of the address and the name */
    size_t count, added;
    struct known_task tasks[MOST_TASKS];
    struct known_task scheduler; /* for a kernel that idles without a task */
};

void task_table_fini(struct task_table *table);

/* Reads the control block at an address. NULL if it is none. */
struct known_task *task_table_read(struct task_table *table, uint64_t address);

/* The task that the kernel says a core runs, or NULL. */
struct known_task *task_table_current(struct task_table *table, unsigned core);

/* What stands for a kernel's own waiting, when no task is ready; NULL if it has an idle task. */
struct known_task *task_table_scheduler(struct task_table *table);

/* The task that a kernel means by a pointer, without a request if it is known; or NULL. */
struct known_task *task_table_find(struct task_table *table, uint64_t address);

/* All that the kernel has now. */
void task_table_list(struct task_table *table, struct task_list *list);

/* NULL if no task is known to have that root. */
struct known_task *task_table_by_root(struct task_table *table, uint64_t root_cfa);

/* Notes a whole walk of the task, whose outermost frame is at `root_addr`. */
void task_table_set_root(struct task_table *table, struct known_task *task, uint64_t root_cfa,
                         uint64_t root_addr);

/* Names the task's thread, if that is still to do. */
int32_t task_table_tid(struct task_table *table, struct known_task *task);

/* Its stack as far as it is known; the start or the end may be 0. */
struct address_span task_stack_bounds(const struct task_table *table,
                                      const struct known_task *task);
