/* Puts the registers and the stack of a heap sample together again, for the unwinder. */
#pragma once

#include "preload/heap_protocol.h"
#include "unwind/raw_sample.h"

/* Those of one process. All zeros at first. */
struct stack_slots {
    struct stack_slot {
        uint8_t *bytes; /* the stack's upper end is at their end */
        size_t size;
    } slots[HEAP_SLOTS];
    uint64_t library_start, library_size; /* the frames in there are left out */
};

void stack_slots_fini(struct stack_slots *slots);

struct sent_stack {
    struct unwind_regs regs;
    struct stack_memory memory;
};

/* `sample` is whole by its own size. Points `raw` at `stack`, which borrows from the sample and the
 * slots until the next call. False if the sample is damaged, or memory runs out. */
bool sent_stack_read(struct sent_stack *stack, struct stack_slots *slots,
                     const struct heap_sample *sample, struct raw_sample *raw);
