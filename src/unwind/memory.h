/* The stack that a walk reads: a copy, or the target's memory. All targets are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* x86-64 code may keep saved registers this far below the stack pointer. Copy them if you can. */
enum { UNWIND_RED_ZONE_BYTES = 128 };

/* A part of a copy that could not be read, in bytes from the copy's start. */
struct stack_hole {
    uint32_t offset, size;
};

struct stack_memory {
    uint64_t start; /* the run-time address of bytes[0]: the stack pointer, or below it */
    const uint8_t *bytes;
    size_t size;
    const struct stack_hole *holes; /* in rising order */
    size_t hole_count;

    /* If set, it serves in place of a copy, and is asked only for the words that the walk needs.
     * When it returns false the walk ends, truncated. */
    bool (*read)(void *context, uint64_t address, void *to, size_t size);
    void *context;
};

/* Reads a number of up to 8 bytes. False if the memory does not hold it. */
bool stack_memory_read(const struct stack_memory *stack, uint64_t address, unsigned size,
                       uint64_t *value);

/* Where the copied bytes from `address` on meet a hole or the end; `address` if there is none. */
uint64_t stack_memory_run_end(const struct stack_memory *stack, uint64_t address);
