/* What the heap's library reads inside a program, without trusting it. */
#pragma once

#include "runtime/cpython/cpython_layout.h"
#include "unwind/runtime_data.h"

struct fuzz_python {
    const struct cpython_plan *plan;
    uint64_t anchor, state; /* of the calling thread */
    size_t (*read)(void *memory, uint64_t address, void *to, size_t size);
    void *memory;
};

/* Of a thread that is not attached to its interpreter. It is borrowed until the next call. */
struct runtime_data fuzz_capture_python(const struct fuzz_python *process);

/* A number of rules, each with the 16 bits of its place; then a stack. */
void fuzz_walk_own_stack(struct cursor in);
