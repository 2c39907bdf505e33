/* The architectures that Cairn unwinds. */
#pragma once

#include "unwind/frame/machine.h"

extern const struct machine MACHINE_X86_64, MACHINE_ARM64, MACHINE_CORTEX_M, MACHINE_RISCV32;

/* NULL for an architecture that Cairn does not unwind. */
const struct machine *machine_of(enum arch arch);
