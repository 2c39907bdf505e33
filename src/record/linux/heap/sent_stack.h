/* From the stack that came with a heap sample to one of the profile. */
#pragma once

#include "pipeline/pipeline.h"
#include "preload/heap_protocol.h"
#include "record/linux/bpf/published_rules.h"

/* What one process has sent. All zeros at first. */
struct sent_stacks {
    struct stack_slot {
        uint8_t *bytes; /* the stack's upper end is at their end */
        size_t size;
    } slots[HEAP_SLOTS];
    uint64_t library_start, library_size; /* the frames in there are left out */
    struct published_rules rules;
    bool is_out_of_memory; /* it sticks */
};

void sent_stacks_fini(struct sent_stacks *stacks);

enum { STACK_MEMO_BITS = 16 };

/* A cache of interned stacks, by the hash that the library sends. All zeros is empty, as it must be
 * for each new profile. */
struct stack_memo {
    struct known_stack {
        uint64_t key;
        stack_id stack;
    } entries[1 << STACK_MEMO_BITS];
};

/* Sets the stack, the thread and the walk's outcome in `row`. `sample` is whole by its own size.
 * False if it is damaged, or after a failure. */
bool sent_stacks_describe(struct sent_stacks *stacks, struct stack_memo *memo,
                          struct pipeline *pipeline, const struct heap_sample *sample,
                          struct task task, struct sample *row);
