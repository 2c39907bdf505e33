/* The few ways in which a frame of generated code on x86-64 leads to its caller's. */
#pragma once

#include "unwind/frame/frame_state.h"

enum { DWARF_RAX = 0, DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RDI = 5, DWARF_R11 = 11, DWARF_R13 = 13 };

/* Generated code keeps no other register for its caller. What is not known is 0. */
struct java_regs {
    uint64_t pc, sp, fp;
};

/* Each is 0 if it cannot be had, and leaves the reason in the state. */

static inline uint64_t stack_word(struct frame_state *state, uint64_t address)
{
    uint64_t word;
    return frame_read(state, address, sizeof word, &word) ? word : 0;
}

static inline uint64_t register_value(struct frame_state *state, unsigned number)
{
    uint64_t value;
    return frame_get(state, number, &value) ? value : 0;
}

/* The caller whose stack pointer is `sp`, with the return address below it. */
static inline struct java_regs caller_above(struct frame_state *state, uint64_t sp, uint64_t fp)
{
    return (struct java_regs){stack_word(state, sp - 8), sp, fp};
}

/* Likewise, with its frame pointer saved below that. */
static inline struct java_regs caller_above_saved_fp(struct frame_state *state, uint64_t sp)
{
    return caller_above(state, sp, stack_word(state, sp - 16));
}
