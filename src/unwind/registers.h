/* How to read a set of registers, and to fill one from perf's or GDB's. */
#pragma once

#include "unwind/frame/register_set.h"

/* Each is 0 when the register is missing. */
uint64_t unwind_regs_pc(const struct unwind_regs *regs);
uint64_t unwind_regs_sp(const struct unwind_regs *regs);

/* The `sample_regs_user` to ask perf for; 0 where Cairn cannot unwind perf's samples. */
uint64_t unwind_perf_mask(enum arch arch);

/* Fills all of `regs` from one 64-bit value for each bit of `mask`, in the host's byte order and
 * not necessarily aligned. The kernel's pt_regs has this order on arm64, but not on x86-64.
 * False if the architecture is not one for unwind_perf_mask(), or the program counter is absent. */
bool unwind_regs_from_perf(struct unwind_regs *regs, enum arch arch, uint64_t mask,
                           const void *values);

/* The number of a register by its name in a GDB target description, in either case ("r7", "sp",
 * "xPSR", "psp", "ra", "x8", "mepc", "rip"); -1 for one that no walk uses. */
int unwind_register_number(enum arch arch, const char *name);
