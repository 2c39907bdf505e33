/* Sets registers by their names in a GDB target description. */
#pragma once

#include "unwind/registers.h"

/* False, with nothing set, for a register that no walk uses. */
static inline bool unwind_regs_set_named(struct unwind_regs *regs, const char *name, uint64_t value)
{
    int number = unwind_register_number(regs->arch, name);
    if (number >= 0)
        unwind_regs_set(regs, (unsigned)number, value);
    return number >= 0;
}
