/* Turns waits into samples of a pipeline, whether BPF or /proc saw them, and keeps their totals. */
#pragma once

#include "record/linux/bpf/offcpu_event.h"
#include "record/linux/capture/capture_unwind.h"
#include "record/linux/probes/span_tracker.h"
#include "record/linux/target/known_processes.h"
#include "unwind/walk.h"

struct offcpu_totals {
    int64_t parts_ns[WAIT_PART_COUNT];
    int64_t stackless_ns; /* of those, the time without a whole stack */
    bool was_denied;      /* some thread's memory */
};

struct offcpu_account {
    struct known_processes *known_processes; /* and through it the pipeline */
    event_id waiting;
    int64_t period_ns;
    int64_t opened_ns; /* the start of the profile that is being written */
    event_id wakeups;
    struct span_tracker *spans; /* may be NULL */
    struct offcpu_totals totals;
};

/* The stack of a thread that is off the CPU. It holds addresses and no ids, so it outlasts a change
 * of profile. All zeros stands for one that is not known. */
struct offcpu_stack {
    struct unwind_frames user;
    VECTOR(uint64_t) kernel_chain;
    struct wait_object object;
};

void offcpu_stack_fini(struct offcpu_stack *stack);

/* Walks the thread's own memory, without stopping it. So the answer holds only if the thread has
 * not run since `regs` were read. */
void offcpu_stack_walk(struct offcpu_stack *stack, struct offcpu_account *account, struct task task,
                       const struct unwind_regs *regs);
/* Likewise, and with the kernel's frames. */
void offcpu_stack_walk_report(struct offcpu_stack *stack, struct offcpu_account *account,
                              const struct wait_report *report);

void offcpu_account_enter(struct offcpu_account *account, const struct wait_time *time,
                          const struct offcpu_stack *stack);

/* Enters the part of a report that lies before `until_ns`, and leaves the rest in it. */
void offcpu_account_enter_report(struct offcpu_account *account, struct wait_report *report,
                                 const struct stack_memory *copy, struct runtime_data runtime_data,
                                 int64_t until_ns);

void offcpu_account_enter_wakeup(struct offcpu_account *account,
                                 const struct capture_source *captures,
                                 const struct batch_item *item);
