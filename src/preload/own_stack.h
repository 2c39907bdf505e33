/* The calling thread's own stack, which unlike a fiber's can be read in place. */
#pragma once

#include <stdint.h>

#include "preload/heap_protocol.h"

/* Call it once, on the main thread. */
void own_stack_init(void);

/* Where it ends, at a whole line, if `start` lies in it; otherwise 0. All between can be read. */
uintptr_t own_stack_end(uintptr_t start);

enum { RECENT_RULES = 512 };

/* All zeros at first. One thread at a time uses it, again and again. */
struct own_walk {
    struct frames_chunk frames;
    uint64_t signature;            /* of those */
    uint64_t recent[RECENT_RULES]; /* by stack pointer: the rule that was last used there */
};

/* Walks it from saved registers, by the rules that the recorder has published: see
 * unwind/rule_table.h. Gives the number of frames; 0 unless it reached the outermost. */
uint32_t own_stack_walk(struct own_walk *walk, const struct heap_copy *from, uintptr_t end);
