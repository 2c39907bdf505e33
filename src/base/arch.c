#include "base/arch.h"

#include <fnmatch.h>
#include <stddef.h>

static const struct {
    const char *name;
    const char *spellings[2];
    unsigned pointer_size;
} FAMILIES[ARCH_COUNT] = {
    [ARCH_UNKNOWN] = {"unknown", {"unknown"}, 8},
    [ARCH_X86_64] = {"x86_64", {"x86_64", "amd64"}, 8},
    [ARCH_ARM64] = {"aarch64", {"aarch64*", "arm64"}, 8},
    [ARCH_ARM] = {"arm", {"arm*"}, 4},
    [ARCH_RISCV32] = {"riscv32", {"riscv32"}, 4},
    [ARCH_X86] = {"i386", {"i?86", "x86"}, 4},
    [ARCH_RISCV64] = {"riscv64", {"riscv64"}, 8},
};

enum arch arch_of_host(void)
{
#if defined(__x86_64__)
    return ARCH_X86_64;
#elif defined(__aarch64__)
    return ARCH_ARM64;
#else
    return ARCH_UNKNOWN;
#endif
}

const char *arch_name(enum arch arch)
{
    return FAMILIES[arch_if_known(arch)].name;
}

enum arch arch_from_name(const char *name)
{
    for (size_t i = 0; i < ARCH_COUNT; i++)
        for (size_t j = 0; j < 2 && FAMILIES[i].spellings[j]; j++)
            if (fnmatch(FAMILIES[i].spellings[j], name, 0) == 0)
                return (enum arch)i;
    return ARCH_UNKNOWN;
}

unsigned arch_pointer_size(enum arch arch)
{
    return FAMILIES[arch_if_known(arch)].pointer_size;
}
