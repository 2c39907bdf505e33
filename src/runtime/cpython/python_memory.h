/* A Python process's memory, as the walk reads it: the live process, or what a sample brought. */
#pragma once

#include "process/remote_memory.h"
#include "runtime/cpython/cpython_walk.h"
#include "unwind/raw_sample.h"

/* Set `process.pid` or `captured`, and leave the rest zero. */
struct python_memory {
    struct remote_memory process;
    struct runtime_data captured; /* its CPYTHON_MEMORY chunks */
};

/* Gives how many bytes there were, and makes the rest zeros. */
size_t python_memory_read(struct python_memory *memory, uint64_t address, void *to, size_t size);

CPYTHON_STEP int cpython_read(void *memory, void *to, __u64 size, __u64 address)
{
    return python_memory_read(memory, address, to, size) > 0;
}

/* Each replaces what `to` held, and is false for what is no such object, or is too long. */
bool python_read_string(struct python_memory *memory, const struct cpython_layout *layout,
                        uint64_t address, struct buffer *to); /* as UTF-8 */
bool python_read_bytes(struct python_memory *memory, const struct cpython_layout *layout,
                       uint64_t address, struct buffer *to);
