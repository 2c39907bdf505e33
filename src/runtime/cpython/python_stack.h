/* A thread's Python frames, wherever they came from. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

/* Stands for one code object in one process, for as long as that is remembered. 0 is unknown. */
typedef uint64_t code_key;

#define NO_OFFSET UINT32_MAX

struct python_frame {
    code_key code;
    uint32_t offset; /* of the instruction, in bytes */
    uint32_t call;   /* of the eval loop that runs it: 0 is the innermost */
};

/* Those that Python shows, innermost first. */
struct python_stack {
    VECTOR(struct python_frame) frames;
    uint32_t calls; /* of the eval loop, in all; 0 if that is not known */
    bool guessed;
};

static inline void python_stack_clear(struct python_stack *stack)
{
    stack->frames.count = stack->calls = 0;
    stack->guessed = false;
}
