/* The processor families whose programs Cairn can name or unwind. */
#pragma once

/* Stored in .cairn files, and open: see profile/profile.h. */
enum arch {
    ARCH_UNKNOWN = 0,
    ARCH_X86_64 = 1,
    ARCH_ARM64 = 2,
    ARCH_ARM = 3, /* 32-bit, Cortex-M included */
    ARCH_RISCV32 = 4,
    ARCH_X86 = 5,
    ARCH_RISCV64 = 6,
    ARCH_COUNT
};

static inline enum arch arch_if_known(enum arch arch)
{
    return arch < ARCH_COUNT ? arch : ARCH_UNKNOWN;
}

enum arch arch_of_host(void);

/* As `uname -m` spells it; "unknown" when the family is. */
const char *arch_name(enum arch arch);

/* Takes the output of `uname -m`. */
enum arch arch_from_name(const char *name);

/* In bytes; 8 when the family is unknown. */
unsigned arch_pointer_size(enum arch arch);
