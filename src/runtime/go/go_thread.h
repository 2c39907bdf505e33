/* Where the stacks of a Go thread stood when it was sampled. BPF writes it, and switches.c reads.
 */
#pragma once

#include <linux/types.h>

/* It travels as a segment of the sample's memory, at an address that no real memory has. */
#define GO_THREAD_ADDRESS 0x676f000000000000ULL

struct go_thread {
    __u64 low, high;    /* the bounds of its goroutine's stack; zeros if it runs none */
    __u64 sp, pc, link; /* what the goroutine saved when it last left that stack */
    __u64 g0_sp;        /* likewise for g0 */
};
