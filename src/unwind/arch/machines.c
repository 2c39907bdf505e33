#include "unwind/arch/machines.h"

const struct machine *machine_of(enum arch arch)
{
    switch (arch) {
    case ARCH_X86_64:
        return &MACHINE_X86_64;
    case ARCH_X86:
        return &MACHINE_X86;
    case ARCH_ARM64:
        return &MACHINE_ARM64;
    case ARCH_ARM:
        return &MACHINE_ARM;
    case ARCH_RISCV32:
        return &MACHINE_RISCV32;
    case ARCH_RISCV64:
        return &MACHINE_RISCV64;
    default:
        return NULL;
    }
}
