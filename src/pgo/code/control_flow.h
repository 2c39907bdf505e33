/*
 * The control-flow graph of one function's machine code. A call does not end a block.
 *
 * An indirect jump leads to a block without instructions, which stands for its table and leads to
 * the cases. Jumps whose table is not found share one, which leads out of the function and to all
 * code that nothing else reaches.
 */
#pragma once

#include "pgo/code/function_code.h"

struct basic_block {
    uint32_t first, end; /* its instructions */
    uint32_t predecessors;
    bool is_entry; /* from outside: the first block, or a landing pad */
    bool is_exit;
};

struct flow_edge {
    uint32_t from, to;
};

struct control_flow {
    VECTOR(struct basic_block) blocks; /* in address order, and then those of tables */
    VECTOR(struct flow_edge) edges;    /* in the order of `from`, and each once */
};

/* Sets each instruction's block. False when memory runs out. Finish it either way. */
bool control_flow_init(struct control_flow *graph, struct function_code *code,
                       const struct binary *binary);
void control_flow_fini(struct control_flow *graph);

static inline bool block_is_table(const struct basic_block *block)
{
    return block->first == block->end;
}
