/* The native frames that run Python's: calls of _PyEval_EvalFrameDefault. */
#pragma once

#include "runtime/cpython/python_stack.h"
#include "runtime/runtime.h"
#include "unwind/unwind_table.h"

struct eval_loop {
    /* Run-time addresses of the function, and of its .cold part. */
    struct unwind_range hot, cold;
    /* Samples in the loop's callees: all, and those with more calls of the loop than Python's
     * frames explain. */
    uint64_t in_callees, spare_in_callees;
};

/* `function` is in ELF addresses. */
void eval_loop_init(struct eval_loop *loop, const struct runtime_target *target,
                    struct unwind_range function);

/* The index of its first call from `from` outwards; else the number of frames. */
size_t eval_loop_next(const struct eval_loop *loop, const struct unwind_frames *native,
                      size_t from);
uint32_t eval_loop_count(const struct eval_loop *loop, const struct unwind_frames *native);

/* Gives each frame to the call that runs it. False when memory runs out. */
bool eval_loop_host(struct eval_loop *loop, const struct unwind_frames *native,
                    const struct python_stack *stack, struct hosted_frames *hosted);
