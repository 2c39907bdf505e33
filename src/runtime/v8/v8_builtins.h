/* The builtins: machine code of V8's own, which lies in its file and has no unwind tables. */
#pragma once

#include "runtime/v8/v8_heap.h"
#include "unwind/walk.h"

/* Set the first three members, and leave the others zero. */
struct v8_builtins {
    struct v8_heap *heap;
    uint64_t load_bias; /* of V8's file */
    const struct unwind_table *table;
    uint64_t original_start; /* of what anonymous copies were made from; 0 until one is met */
    struct map shifts;       /* by anonymous region: its distance to the original; or 0 */
    struct map returns;      /* by return address: whether it is the interpreter's */
};

void v8_builtins_fini(struct v8_builtins *builtins);

/* Whether the address is in the code of V8's file. */
bool v8_builtins_hold(const struct v8_builtins *builtins, uint64_t runtime_addr);

/* If the region is a copy of the builtins, the address in the original; else the same. */
uint64_t v8_builtins_original(struct v8_builtins *builtins, const struct code_region *region,
                              uint64_t runtime_addr);

/* Whether bytecode handlers return to this address, so that its frame is an interpreted one. */
bool v8_builtins_interpret(struct v8_builtins *builtins, uint64_t return_addr);
