/* The stack that a walk reads: a copy, or the target's memory. All targets are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* x86-64 code may keep saved registers this far below the stack pointer. Copy them if you can. */
enum { UNWIND_RED_ZONE_BYTES = 128 };

/* A range of the target's memory whose copy lies together. */
struct stack_segment {
    uint64_t start; /* a run-time address */
    uint32_t size;
    uint32_t offset; /* of its first byte in the stack_memory's `bytes` */
};

/* The first `size` of the bytes are a copy from the run-time address `start`: the stack pointer, or
 * below it. Segments add to that, or with a `size` of 0 stand in its place. */
struct stack_memory {
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
    /* At any addresses and in any order. Where two overlap, either may be read. */
    const struct stack_segment *segments;
    size_t segment_count;
    /* The program counter, and the return addresses that the kernel found: see unwind/chain.h. */
    const uint64_t *chain;
    size_t chain_length;

    /* If set, it serves in place of a copy, and is asked only for the words that the walk needs.
     * When it returns false the walk ends, truncated. */
    bool (*read)(void *context, uint64_t address, void *to, size_t size);
    void *context;
};

/* Reads a number of up to 8 bytes. False if the memory does not hold it. */
bool stack_memory_read(const struct stack_memory *stack, uint64_t address, unsigned size,
                       uint64_t *value);

struct stack_window {
    const uint8_t *bytes;
    uint64_t start, size; /* the run-time address of bytes[0] */
};

/* The part of a copy that holds `address`, or all zeros. */
struct stack_window stack_memory_window(const struct stack_memory *stack, uint64_t address);
