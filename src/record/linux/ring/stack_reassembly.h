/* Puts a stack together from the pieces that the BPF program wrote into a ring. */
#pragma once

#include "record/linux/ring/batch.h"

/* All zeros before the first piece. */
struct pieces {
    struct batch_stack stack;
    VECTOR(struct stack_segment) runs; /* their places are in the ring */
    struct wait_report wait;
    bool failed; /* memory ran out */
};

void pieces_fini(struct pieces *pieces);
void pieces_discard(struct pieces *pieces);

bool is_piece(const struct ring *ring, struct perf_record record);

/* Takes the piece at `position`. NULL unless it is a wait's report, which lasts until the next. */
const struct wait_report *pieces_add(struct pieces *pieces, const struct ring *ring,
                                     uint64_t position, struct perf_record record);

/* Each ends the stack, which may be empty, and adds it to the batch. The second copies it only if
 * the ring, which has been read up to `position`, cannot spare its bytes. */
struct batch_stack pieces_copy(struct pieces *pieces, struct batch *batch, const struct ring *ring);
struct batch_stack pieces_lend(struct pieces *pieces, struct batch *batch,
                               struct ring_pin *ring_pin, uint64_t position);
