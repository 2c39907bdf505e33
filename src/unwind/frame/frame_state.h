/* The registers of the frame that a walk has reached. */
#pragma once

#include "base/walk_end.h"
#include "unwind/frame/machine.h"
#include "unwind/frame/memory.h"

struct frame_state {
    const struct machine *machine;
    const struct stack_memory *stack;
    struct unwind_regs regs;
    /* Registers for which `regs` has the address of their slot, which is read only if needed:
     * for firmware, each read is a request. */
    uint64_t in_memory;
    bool is_return;   /* the program counter is a return address */
    bool sp_is_bound; /* the true stack pointer may be higher */

    /* Why the last thing failed. */
    enum walk_end end;
    bool lacked_register;
    uint64_t missing_addr; /* with WALK_TRUNCATED */
};

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}

/* 0 if it is not known. */
static inline uint64_t frame_sp(const struct frame_state *frame)
{
    unsigned sp = frame->machine->sp;
    return unwind_regs_has(&frame->regs, sp) ? frame->regs.values[sp] : 0;
}

/* For `return frame_stop(frame, WALK_BROKEN);` */
static inline bool frame_stop(struct frame_state *frame, enum walk_end end)
{
    frame->end = end;
    return false;
}

static inline void frame_set(struct frame_state *frame, unsigned number, uint64_t value)
{
    unwind_regs_set(&frame->regs, number, value);
    frame->in_memory &= ~register_bit(number);
}

static inline void frame_set_slot(struct frame_state *frame, unsigned number, uint64_t address)
{
    unwind_regs_set(&frame->regs, number, address);
    frame->in_memory |= register_bit(number);
}

/* Forgets the general registers but for those in the mask. */
static inline void frame_keep_only(struct frame_state *frame, uint64_t mask)
{
    frame->regs.valid &= mask | ~(register_bit(UNWIND_GENERAL_COUNT) - 1);
}

/* These two set `end` when they fail. */
bool frame_read(struct frame_state *frame, uint64_t address, unsigned size, uint64_t *value);
bool frame_get(struct frame_state *frame, unsigned number, uint64_t *value);
