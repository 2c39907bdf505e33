/* The direct call of x86 and of arm64, seen from its return address. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/arch.h"

enum { DIRECT_CALL_MOST_BYTES = 5 };

static inline unsigned direct_call_bytes(enum arch arch)
{
    return arch == ARCH_ARM64 ? 4 : DIRECT_CALL_MOST_BYTES;
}

/* Where the bytes before `return_addr` lead, if they can be such a call; or 0. */
static inline uint64_t direct_call_target(enum arch arch,
                                          const uint8_t before[static DIRECT_CALL_MOST_BYTES],
                                          uint64_t return_addr)
{
    enum { X86_CALL = 0xe8, ARM64_BL = 0x25, ARM64_OPCODE_BITS = 6 };
    uint32_t word;
    memcpy(&word, before + 1, sizeof word);
    if (arch == ARCH_X86_64 || arch == ARCH_X86)
        return *before == X86_CALL ? return_addr + (uint64_t)(int32_t)word : 0;
    if (arch != ARCH_ARM64 || return_addr % 4 || word >> (32 - ARM64_OPCODE_BITS) != ARM64_BL)
        return 0;
    int64_t words = (int32_t)(word << ARM64_OPCODE_BITS) >> ARM64_OPCODE_BITS;
    return return_addr + (uint64_t)(words - 1) * 4;
}
