/* The architectures that Cairn unwinds. */
#pragma once

#include "unwind/frame/machine.h"

extern const struct machine MACHINE_X86_64, MACHINE_X86, MACHINE_ARM64, MACHINE_ARM,
    MACHINE_RISCV32, MACHINE_RISCV64;

/* NULL for an architecture that Cairn does not unwind. */
const struct machine *machine_of(enum arch arch);

/* For both of x86's widths: how many words a PLT has pushed before an address in it. */
unsigned x86_words_pushed_in_stub(struct unwind_bytes stubs, uint64_t elf_addr);
