/*
 * Unwind rules for the code of a jitdump. Its unwinding records hold an .eh_frame for each piece of
 * code. A runtime may hold its records back, as CPython does until it has 2 MiB of them, so for
 * live code that the dump does not know yet the rule is worked out from the instructions.
 */
#pragma once

#include "runtime/jit/jit.h"
#include "unwind/frame/frame_state.h"

/* All zeros at first. It must not move. */
struct jit_rules {
    int32_t pid;
    struct unwind_source memory;
    struct code_graph *graph;
    struct unwind_row row;
};

/* Forgets the instructions that it has read, since code is replaced. It can be used again. */
void jit_rules_fini(struct jit_rules *rules);

/* Each gives the frame's row, borrowed until the next call; or NULL. */
const struct unwind_row *jit_recorded_row(struct jit_rules *rules, const struct jit_code *code,
                                          const struct frame_state *frame);
const struct unwind_row *jit_inferred_row(struct jit_rules *rules, int32_t pid,
                                          const struct frame_state *frame);
