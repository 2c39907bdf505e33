/* The registers that an interrupt or a context switch leaves on a task's stack. */
#pragma once

#include "record/gdb/image/target_ram.h"
#include "unwind/frame/register_set.h"

enum { NO_SLOT = -1 };

/* The places, in words from the context's start, of the registers that a walk needs. */
struct context_layout {
    int16_t pc, link, frame_pointer;
    int16_t xpsr;
    int16_t words; /* the task's stack pointer lies behind them; 0 ends a list */
    bool is_call;  /* the task gave way by a call, so `pc` is a return address */
};

/* What a Cortex-M stacks by itself, behind `first` words of the kernel's. Thumb code's frame
 * pointer is r7. */
#define CORTEX_M_CONTEXT(first, r7, has_fpu)                                      \
    {                                                                             \
        (first) + 6, (first) + 5, r7, (first) + 7, (first) + ((has_fpu) ? 26 : 8) \
    }

/* A Cortex-R or Cortex-A's r0 to r12, lr and pc, behind `first` words and before `last`. */
#define CORTEX_RA_CONTEXT(first, last)                                          \
    {                                                                           \
        (first) + 14, (first) + 13, (first) + 7, NO_SLOT, (first) + 15 + (last) \
    }

/* Replaces in `regs` what the context holds. False if it cannot be one. */
bool context_load(const struct context_layout *layout, struct target_ram *ram, uint64_t address,
                  struct unwind_regs *regs);

/* Sets the register that compilers use as the frame pointer. */
void context_set_frame_pointer(struct unwind_regs *regs, uint64_t value);

/* Of a stack pointer at a function's entry, by the ABI. */
static inline uint64_t stack_alignment(enum arch arch)
{
    return arch == ARCH_ARM ? 8 : 16;
}
