/* The stack that a walk reads: a copy, or the target's memory. All targets are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* x86-64 code may keep saved registers this far below the stack pointer. Copy them if you can. */
enum { UNWIND_RED_ZONE_BYTES = 128 };

/* A part of a copy whose bytes lie together. */
struct stack_run {
    uint32_t offset, size; /* in the stack, from the copy's start */
    uint32_t place;        /* of its first byte in `bytes` */
};

struct stack_memory {
    uint64_t start; /* the run-time address where it starts: the stack pointer, or below it */
    const uint8_t *bytes;
    size_t size;
    /* In rising order; what lies between two could not be read. With none, the copy is one run. */
    const struct stack_run *runs;
    size_t run_count;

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

/* The run of a copy that holds `address`, or all zeros. */
struct stack_window stack_memory_window(const struct stack_memory *stack, uint64_t address);
