/*
 * What the BPF program and its reader share. Before the kernel writes a sample, the program writes
 * that thread's stack into the same ring, as pieces in rising order. A gap between two is a hole.
 */
#pragma once

#include <linux/types.h>

#define STACK_PIECE_BYTES 16384

enum stack_piece_flag {
    PIECE_FIRST = 1,
    PIECE_OPEN_ENDED = 2, /* the stack's end is not known, and its mapping goes on past the copy */
    PIECE_WAIT = 4,       /* no stack bytes, but the report that the pieces before it belong to */
    PIECE_RAN = 8, /* no stack bytes, and in place of an address the thread's running time in ns */
};

/* The stack's bytes follow it. */
struct stack_piece {
    __u64 address;
    __u32 thread; /* as the kernel numbers it, outside any PID namespace */
    __u16 size;
    __u16 flags; /* enum stack_piece_flag */
};

_Static_assert(sizeof(struct stack_piece) == 16, "the same for the BPF target and the host");

/* Fixed before the program is loaded. */
struct sample_settings {
    __u64 page_bytes;
    __u64 most_bytes; /* of a stack; 0 leaves stacks to the kernel */
    __u64 filters;    /* see target_filter.bpf.h */
};
