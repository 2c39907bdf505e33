/* Where a thread is, from what a BPF program has saved of it. */
#pragma once

#include "record/linux/bpf/offcpu_event.h"
#include "unwind/raw_sample.h"

struct saved_place {
    struct unwind_regs regs;
    uint64_t chain[WAIT_KERNEL_FRAMES + 1];
};

/* A sample with only registers and a callchain, which it borrows from `place`. */
struct raw_sample saved_place_sample(struct saved_place *place, const struct wait_place *saved);
