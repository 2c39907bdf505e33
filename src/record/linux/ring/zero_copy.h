/*
 * Stacks are walked where the kernel wrote them, since a walk reads few of their bytes. So the
 * draining thread lends a ring's bytes to the other one, and keeps the kernel off them until they
 * are returned. It never waits for that: when the borrower is slow it moves them to a spill_buffer,
 * and lends no more until they are back. A walk that the move overtook is made again.
 *
 * Only ring_pin_bytes() and ring_pin_has_moved() may be called without the draining thread's lock.
 */
#pragma once

#include "record/linux/events/ring.h"

/* All zeros but for `ring`, at first. The numbers are positions in the ring. */
struct ring_pin {
    const struct ring *ring;
    uint64_t read;                   /* records before it have been read */
    uint64_t lent;                   /* the end of the last stack that was lent */
    uint64_t handed_over;            /* that of the last one which the borrower has been given */
    uint64_t returned;               /* that of the last one which it is done with */
    _Atomic(uint8_t *) spill_buffer; /* laid out like the ring; NULL unless they have moved */
};

void ring_pin_fini(struct ring_pin *ring_pin);

/* Lends the bytes that end at `position`. False if they must be copied instead. */
bool ring_pin_extend(struct ring_pin *ring_pin, uint64_t position);

/* The records before `position` have been read. What is not lent goes back to the kernel. */
void ring_pin_pass(struct ring_pin *ring_pin, uint64_t position);

/* The borrower takes all that has been lent so far, and later gives exactly that back. */
void ring_pin_hand_over(struct ring_pin *ring_pin);
void ring_pin_return(struct ring_pin *ring_pin);

/* Where the lent bytes are now, laid out like the ring. */
const uint8_t *ring_pin_bytes(const struct ring_pin *ring_pin);

/* If so, what was read through `bytes` may have been overwritten. It happens once at most. */
bool ring_pin_has_moved(const struct ring_pin *ring_pin, const uint8_t *bytes);
