/* A function's bytecode, or the machine code that one of the compilers made of it. */
#pragma once

#include "profile/managed.h"
#include "runtime/v8/v8_positions.h"
#include "runtime/v8/v8_script.h"

enum v8_code_kind { V8_BYTECODE, V8_BASELINE, V8_MAGLEV, V8_TURBOFAN, V8_OTHER_CODE };

struct v8_code {
    enum v8_code_kind kind;
    uint64_t object;        /* its BytecodeArray or Code */
    uint64_t start, end;    /* of the bytecodes or the instructions */
    uint64_t bytecode;      /* of the first two kinds */
    uint64_t shared;        /* the others learn it from a frame: see v8_code_runs() */
    uint32_t metadata_size; /* of what follows the instructions */
    uint64_t position_table, literals, inlinings;
    uint64_t frame_start; /* the address of an optimized prologue's `push %rbp`; or 0 */
    uint64_t exits_start; /* from here on it only calls the deoptimizer; or 0 */

    /* v8_isolate.c fills these. */
    const struct v8_function *function;
    struct v8_positions positions;
    struct v8_position_row entry_row; /* for an address that no row covers */
    uint64_t witness;                 /* the closure of the last frame that was seen to run it */
};

void v8_code_free(struct v8_code *code);
DEFINE_AUTO(v8_code);

/* These give NULL if there is none. The search for generated code stays above `lowest_addr`. */
struct v8_code *v8_bytecode_read(struct v8_heap *heap, uint64_t pointer);
struct v8_code *v8_code_around(struct v8_heap *heap, uint64_t runtime_addr, uint64_t lowest_addr);

/* Whether the code is that of the function with this SharedFunctionInfo. */
bool v8_code_runs(struct v8_heap *heap, const struct v8_code *code, uint64_t shared);

/* Fills its `positions`, if it has any. */
void v8_code_read_positions(struct v8_heap *heap, struct v8_code *code);

/* Fills `frames` with the calls at a position, innermost first, and gives their number. */
size_t v8_code_frames(struct v8_heap *heap, struct v8_functions *functions,
                      const struct v8_code *code, struct v8_position position,
                      struct managed_frame *frames, size_t most);
