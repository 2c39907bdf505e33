/*
 * The real-time kernel in firmware. Symbols tell which it is and where its variables lie, and debug
 * information gives the layout of its structures, which depends on how it was configured.
 *
 * A halt may find the kernel's lists half updated, and a bug may have corrupted them. So each
 * pointer is checked before it is believed, and each walk is bounded.
 */
#pragma once

#include "dwarf/struct_layout.h"
#include "record/gdb/rtos/saved_context.h"

enum { MOST_TASKS = 512, TASK_NAME_BYTES = 48 };
enum { MOST_KERNEL_MEMBERS = 32, MOST_KERNEL_SYMBOLS = 8, MOST_KERNEL_ROUTINES = 8 };
enum { MOST_CONTEXTS = 8, MOST_IDLE_ENTRIES = 2 };

/* What a task's control block says. Zeros are what this build of the kernel does not keep. */
struct rtos_task {
    uint64_t address;
    char name[TASK_NAME_BYTES];
    struct address_span stack;
    uint64_t saved_sp; /* stale while the task runs */
    bool is_idle;
};

struct listed_task {
    uint64_t address;
    bool is_ready;    /* otherwise it is blocked */
    bool is_doubtful; /* it may be no task at all */
};

struct task_list {
    size_t count;
    struct listed_task items[MOST_TASKS];
};

/* SysTick's count before its present period: so many periods, and so many cycles. */
struct systick_past {
    uint32_t periods, cycles;
    bool has_pending; /* it includes a period whose interrupt is still pending */
};

struct rtos;

/* A kernel's code for one family of processors. Lists of names end with NULL. */
struct rtos_port {
    /* Assembly that switches tasks or enters traps. No rules lead from it to the task. */
    const char *switch_routines[MOST_KERNEL_ROUTINES + 1];
    /* What it may leave at `saved_sp`. Nothing says which, so each is tried. */
    struct context_layout contexts[MOST_CONTEXTS + 1];
    bool starts_by_return; /* into its first task, whose return address is then its own entry */
};

/* One kernel. */
struct rtos_kind {
    const char *name;
    const char *symbols[MOST_KERNEL_SYMBOLS + 1]; /* the first is in every build */
    const struct member_name *members;
    size_t member_count, needed_members; /* the first so many are in every build */
    struct rtos_port cortex_m, cortex_ra, riscv;
    const char *launcher; /* calls each task's entry, or only poses as its caller */
    const char *idle_entries[MOST_IDLE_ENTRIES + 1];
    bool idles_in_scheduler; /* where no task is current */
    uint8_t paint;           /* with which it may fill a new stack */

    /* The variable that points at the task which runs on a core; 0 if there is none. */
    uint64_t (*current_pointer)(const struct rtos *rtos, unsigned core);
    /* May be NULL. One that points at the task which is about to run, if `current_pointer` is also
     * written while the core idles. */
    uint64_t (*chosen_pointer)(const struct rtos *rtos, unsigned core);
    /* `task` is zeros but for its address. False if there is no task. */
    bool (*read_task)(const struct rtos *rtos, struct target_ram *ram, struct rtos_task *task);
    void (*list_tasks)(const struct rtos *rtos, struct target_ram *ram, struct task_list *list);
    /* May be NULL. Adds the contexts that debug information describes. */
    void (*find_contexts)(struct rtos *rtos);
    /* May be NULL. Sets the registers that the control block holds; true if `regs` is whole. */
    bool (*load_kept)(const struct rtos *rtos, struct target_ram *ram, const struct rtos_task *task,
                      struct unwind_regs *regs);
    /* False if it keeps no such count. */
    bool (*read_past)(const struct rtos *rtos, struct target_ram *ram, struct systick_past *past);
};

extern const struct rtos_kind RTOS_FREERTOS, RTOS_THREADX, RTOS_ZEPHYR;

struct rtos {
    const struct memory_map *image;
    const struct rtos_kind *kind; /* NULL without a kernel */
    bool has_layout;              /* so its tasks can be read */
    struct address_span symbols[MOST_KERNEL_SYMBOLS];
    struct member_place members[MOST_KERNEL_MEMBERS];
    struct address_span switch_routines[MOST_KERNEL_ROUTINES], launcher;
    struct address_span idle_entries[MOST_IDLE_ENTRIES];
    struct rtos_port port;
};

/* Without `wants_tasks` the layout is not looked for. */
struct rtos rtos_find(const struct memory_map *image, bool wants_tasks);

bool rtos_is_switching_at(const struct rtos *rtos, uint64_t address);

bool rtos_is_idle_entry(const struct rtos *rtos, uint64_t address);

/* A task that has no name gets that of its control block. */
bool rtos_read_task(const struct rtos *rtos, struct target_ram *ram, uint64_t address,
                    struct rtos_task *task);
