/* A sample as its source gives it, before unwinding: from a perf ring, BPF, GDB or a file. */
#pragma once

#include "base/task.h"
#include "unwind/runtime_data.h"
#include "unwind/walk.h"

/* What one worker walks stacks with. */
struct walker {
    struct unwinder *unwinder;
    struct unwind_space space;  /* of the sample at hand */
    struct unwind_frames spare; /* for frames that come another way; it has room for LIMIT_FRAMES */
};

/* All pointers are borrowed. What is left zero is absent. */
struct raw_sample {
    struct task task;
    uint16_t event; /* an event_id of the profile */
    uint16_t cpu;   /* or CPU_UNKNOWN */
    uint32_t count; /* 0 means 1 */
    int64_t weight;

    /* Attributes, which reach the profile as they are. */
    uint8_t state;   /* enum thread_state */
    uint32_t labels; /* from profile_intern_labels() */
    int64_t duration_ns;

    /* The sampled address, which serves when there is neither a callchain nor registers. */
    bool has_address;
    bool in_kernel;
    uint64_t address;

    /* Innermost first, with perf's PERF_CONTEXT_ markers; before any marker it is user code. */
    const uint64_t *callchain;
    size_t callchain_length;
    bool callchain_is_full; /* it has as many entries as the kernel would give */

    /* With `regs` the user part is unwound, and that of the callchain may continue it. */
    const struct unwind_regs *regs;
    const struct stack_memory *stack; /* any number of segments; may be NULL */
    bool no_user_context;             /* registers were asked for, and there were none */
    /* With `regs`: the source's own unwinder, in place of unwind_stack(). It runs on any worker,
     * and once more if it met code that was not loaded yet. */
    const struct unwind_frames *(*walk)(const struct raw_sample *sample, struct walker *walker);
    const void *walk_context, *walk_item;
    /* In place of `regs`: user frames that are walked already. */
    const struct unwind_frames *walked;

    bool is_of_probe;        /* so being at a uprobe does not make it overhead */
    bool wants_tail_callers; /* see pipeline/tail_caller.h */

    struct runtime_data runtime_data;
    /* The thread is blocked until the pipeline returns, so a runtime that reads its process finds
     * the sample's own frames. */
    bool is_blocked;
    /* The pipeline sets it for find_frames(), to one that is in the sample's address space. */
    struct walker *walker;
};
