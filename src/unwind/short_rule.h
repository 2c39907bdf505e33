/* The unwind rule of most frames, in eight bytes. BPF programs use it too. */
#pragma once

#include <linux/types.h>

enum short_kind {
    SHORT_NEEDS_ROW,
    SHORT_OUTERMOST,
    SHORT_IN_LINK, /* as SHORT_FROM_SP, but the return address is still in the link register */
    SHORT_FROM_SP,
    SHORT_FROM_FP,
};

/* A rule that needs only the stack pointer and the frame pointer. */
struct short_rule {
    __u32 kind : 8;
    __u32 frame_offset : 24; /* from the register to the CFA */
    __u16 return_depth;      /* of the slot, below the CFA */
    __u16 fp_depth;          /* 0 if the frame pointer is unchanged */
};
