/* A thread's registers, of any architecture. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arch.h"

/* The general registers have their DWARF numbers. The others follow. */
enum {
    UNWIND_GENERAL_COUNT = 32,
    UNWIND_PC = UNWIND_GENERAL_COUNT,
    UNWIND_PSP, /* Cortex-M */
    UNWIND_XPSR,
    UNWIND_CPSR, /* Cortex-R and Cortex-A */
    UNWIND_MEPC, /* RISC-V */
    UNWIND_REGISTER_COUNT
};

/* `{.arch = ARCH_ARM}` has no register yet. A walk needs the program counter at least. */
struct unwind_regs {
    enum arch arch;
    uint64_t valid; /* one bit a register */
    uint64_t values[UNWIND_REGISTER_COUNT];
};

static inline bool unwind_regs_has(const struct unwind_regs *regs, unsigned number)
{
    return regs->valid >> number & 1;
}

static inline void unwind_regs_set(struct unwind_regs *regs, unsigned number, uint64_t value)
{
    regs->values[number] = value;
    regs->valid |= UINT64_C(1) << number;
}
