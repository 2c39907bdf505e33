/* One step of a cheap hash, for code that BPF, the heap's library and Cairn all compile. */
#pragma once

#include <linux/types.h>

static inline __attribute__((always_inline)) __u64 mix_word(__u64 hash, __u64 word)
{
    return (hash << 7 ^ hash >> 57 ^ word) * 0x9e3779b97f4a7c15ULL;
}
