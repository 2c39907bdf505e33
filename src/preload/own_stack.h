/* The calling thread's own stack, which unlike a fiber's can be read in place. */
#pragma once

#include <stdbool.h>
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
    uint64_t signature; /* of those */
    /* By stack pointer, the rule that was last used there. That is known before the return address
     * has been read, so the processor can leave several frames at once. */
    struct recent_rule {
        uint64_t address_and_age, rule;
    } recent[RECENT_RULES];
    uint64_t walks;
};

/* Walks it from saved registers, by the rules that the recorder has published: see
 * unwind/rule_table.h. Gives the number of frames; 0 unless it reached the outermost. Where samples
 * `are_dense`, rules that the recorder has corrected take effect a few hundred walks later. */
uint32_t own_stack_walk(struct own_walk *walk, const struct heap_copy *from, uintptr_t end,
                        bool are_dense);
