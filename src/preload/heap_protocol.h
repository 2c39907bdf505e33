/*
 * What the recorder shares with the two sources of heap records: the preloaded library, and the BPF
 * program behind the probes.
 *
 * The library lies in a folder with a file of settings, one of unwind rules, and a socket. Each
 * process makes a ring in a sealed memfd, sends that through the socket, and closes both: it keeps
 * no descriptor. All its threads write into the one ring, so a block's free comes before the next
 * use of its address.
 */
#pragma once

#include "unwind/rule_table.h"

#define HEAP_LIBRARY_NAME "libcairn-heap.so"
#define HEAP_SETTINGS_NAME "settings"
#define HEAP_RULES_NAME "rules"
#define HEAP_RULES_BYTES (sizeof(struct rule_bucket) << RULE_BUCKET_BITS)
#define HEAP_SOCKET_NAME "socket"

struct heap_settings {
    __u64 period; /* 0 leaves it to heap_period() */
    __u64 effort; /* sampling work of all processes so far: 1 a sample, more for a large stack */
};

enum {
    HEAP_EXACT_EFFORT = 32768,
    HEAP_EFFORT_A_DOUBLING = 4096,
    HEAP_FIRST_PERIOD = 1024,
    HEAP_DOUBLINGS = 9,
    HEAP_LAST_PERIOD = HEAP_FIRST_PERIOD << HEAP_DOUBLINGS,
    HEAP_SMALLEST_MAPPING = 128 * 1024,
};

/* The mean number of bytes between two samples; 1 takes every allocation. It depends only on the
 * past, so weighing each sample by its own period leaves the estimates unbiased. */
static inline __u64 heap_period(const struct heap_settings *settings)
{
    __u64 effort = *(const volatile __u64 *)&settings->effort;
    if (settings->period || effort < HEAP_EXACT_EFFORT)
        return settings->period ? settings->period : 1;
    __u64 doublings = (effort - HEAP_EXACT_EFFORT) / HEAP_EFFORT_A_DOUBLING;
    return doublings < HEAP_DOUBLINGS ? HEAP_FIRST_PERIOD << doublings : HEAP_LAST_PERIOD;
}

enum heap_record_kind {
    HEAP_NOTHING,
    HEAP_START,          /* struct heap_start; its range is the library's own code */
    HEAP_ALLOCATION,     /* struct heap_sample */
    HEAP_MAPPING,        /* likewise */
    HEAP_FREE,           /* of a sampled block */
    HEAP_TEMPORARY_FREE, /* likewise, and its thread has allocated nothing since */
    HEAP_UNMAPPING,      /* of any range */
};

struct heap_record {
    __u64 seal; /* in a ring, heap_seal() of its position, written last; from BPF, the PID */
    __u32 size; /* with all that follows it; a multiple of 8 */
    __u32 kind; /* enum heap_record_kind */
    __s64 time_ns;
    __u64 address, bytes;
};

static inline __u64 heap_seal(__u64 position)
{
    return position ^ 0xca1e9b5d3f7a6c01ULL;
}

struct heap_start {
    struct heap_record record;
    __u64 space;       /* in the keys of its rules; a fork keeps it */
    __s32 pid;         /* in its own namespace */
    __u32 is_bypassed; /* the program defines malloc() itself */
};

/*
 * A sample is followed by its runtime data, and then by its stack in one of three forms:
 *
 *   HEAP_WALKED   A struct frames_chunk. Once the recorder has unwound a stack, it publishes the
 *                 rules, and the library can walk stacks of the same functions.
 *   HEAP_WHOLE    A struct heap_copy, and the stack's bytes.
 *   a slot        A delta, since stacks change little between allocations. Both sides keep, in
 *                 each slot, the last stack that went through it, aligned at its upper end. A
 *                 struct heap_copy is followed by a bit for each line of the stack, from the upper
 *                 end down, and then by the lines whose bits are set.
 */
enum { HEAP_SLOTS = 16, HEAP_WHOLE = HEAP_SLOTS, HEAP_WALKED };
enum { HEAP_LINE_BYTES = 64, HEAP_STACK_BYTES = 1 << 20, HEAP_REGISTERS = 14 };

struct heap_sample {
    struct heap_record record;
    __u64 period;
    __u64 signature; /* of a walked stack, with its runtime's frames */
    __u32 runtime_bytes, stack_bytes;
    __s32 tid;
    __u16 form;
    /* A block of S bytes counts as S + 1, and so as X periods. The library takes it with the chance
     * 1 - exp(-X). BPF has no floating point, and takes it with the chance X. */
    __u16 is_linear;
};

struct heap_copy {
    __u64 start;
    /* x86-64: rip, rsp, rbp, rbx, r12 to r15. arm64: pc, sp, x19 to x30. */
    __u64 registers[HEAP_REGISTERS];
};

/* Totals of what found no room. */
struct heap_losses {
    __u64 samples, bytes, frees;
};

/* The records follow the header. Samples may fill only half of the ring, which leaves room for the
 * frees of blocks that the recorder knows. */
enum { HEAP_HEADER_BYTES = 1 << 16, HEAP_RING_BYTES = 1 << 22 };

struct heap_ring {
    __u64 head; /* up to here, room has been taken */
    struct heap_losses lost;
    /* The recorder writes the rest. */
    _Alignas(2 * HEAP_LINE_BYTES) __u64 tail;
    __u64 heartbeat; /* moves while it is busy, and wants the program to wait */
    __u64 is_closed;
};
