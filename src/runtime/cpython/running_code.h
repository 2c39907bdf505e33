/*
 * Tells from a sample's own registers and stack which function a call of the eval loop was running.
 * The loop keeps a pointer to the next instruction, so it is enough to know where bytecode lies.
 */
#pragma once

#include "runtime/cpython/live_frames.h"

enum { MOST_SPILL_SLOTS = 64 };

struct known_bytecode {
    uint64_t start, end;
    code_key code;
};

/* All zeros at first. */
struct running_code {
    VECTOR(struct known_bytecode) bytecodes; /* in address order; none overlap */
    /* For each spill slot of the loop's frame: how often it pointed to the same code as a register,
     * and how often to other code. Some slots hold stale values from earlier functions. */
    struct {
        uint32_t same, other;
    } slots[MOST_SPILL_SLOTS];
};

/* Reads a frame's code, and notes where its bytecode lies. 0 if it is not known. */
code_key running_code_note(struct running_code *running, struct python_codes *codes,
                           const struct live_frame *live);

/* `regs` are those of one call, whose frame ends at `cfa`. Sets the code and the offset. */
bool running_code_find(struct running_code *running, struct python_codes *codes,
                       const struct unwind_regs *regs, const struct stack_memory *stack,
                       uint64_t cfa, struct python_frame *found);
