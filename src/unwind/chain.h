/*
 * The kernel's frame-pointer chain, beside a copy of the stack. The kernel follows frame pointers
 * through live memory, at any distance and onto any stack, but takes whatever the register holds.
 * So a walk goes by the copy as far as that reaches. If its frame pointer is then a link of the
 * chain, it goes on by the chain, for as long as the code is known to keep frame pointers.
 */
#pragma once

#include "unwind/frame/frame_state.h"

/* Finds, in the stack's chain, the return address of the record at the frame's frame pointer.
 * `sampled` are the registers that the kernel started from. */
bool chain_find_link(struct frame_state *frame, const struct unwind_regs *sampled, size_t *index);

enum chain_trust {
    CHAIN_ASTRAY,   /* the frame pointer may hold anything */
    CHAIN_MAY_SKIP, /* it leads to a record, which may be a caller's */
    CHAIN_EXACT,    /* it leads to the frame's own */
};

enum chain_trust chain_trust_of(const struct machine *machine, const struct unwind_row *row);
