/*
 * The addresses of an export. A profile has no run-time ones, so each module gets a range of its
 * own in which its code keeps its file offset, and code without a file is numbered by its function.
 */
#pragma once

#include "base/map.h"
#include "format/syscap/frames.h"

#define MODULE_RANGE_BYTES (UINT64_C(1) << 32)

struct exported_symbol {
    uint64_t address;
    int32_t pid;
    function_id function;
    bool is_inside; /* a return address may lie past the end of the function that it stands for */
};

/* Set `profile`, and leave the rest zero. It notes what the stacks so far need to be named. */
struct exported_addresses {
    const struct profile *profile;
    VECTOR(struct exported_symbol) symbols;
    struct map seen;      /* pairs of pid and location */
    struct map modules;   /* pairs of pid and module */
    struct map functions; /* pairs of code kind and function, for the kernel and JIT code */
    bool out_of_memory;

    uint64_t stack[LONGEST_FRAME_STACK];
    size_t depth;
};

void exported_addresses_fini(struct exported_addresses *addresses);

/* Fills `stack` and `depth`: innermost first, with perf's context markers. */
void exported_addresses_of_stack(struct exported_addresses *addresses, int32_t pid, stack_id stack);

uint64_t exported_module_start(module_id module);
uint64_t exported_jit_token(function_id function);

/* The contents of the two embedded files. */
void exported_kernel_symbols(const struct exported_addresses *addresses, struct buffer *to);
void exported_user_symbols(struct exported_addresses *addresses, struct buffer *to);
