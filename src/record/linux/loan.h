/*
 * Stacks are walked where the kernel wrote them, since a walk reads few of their bytes. So the
 * draining thread lends a ring's bytes to the other one, and keeps the kernel off them until they
 * are returned. It never waits for that: when the borrower is slow it moves them to a refuge, and
 * lends no more until they are back. A walk that the move overtook is made again.
 *
 * Only loan_bytes() and loan_has_moved() may be called without the draining thread's lock.
 */
#pragma once

#include "record/linux/ring.h"

/* All zeros but for `ring`, at first. The numbers are positions in the ring. */
struct loan {
    const struct ring *ring;
    uint64_t read;             /* records before it have been read */
    uint64_t lent;             /* the end of the last stack that was lent */
    uint64_t handed_over;      /* that of the last one which the borrower has been given */
    uint64_t returned;         /* that of the last one which it is done with */
    _Atomic(uint8_t *) refuge; /* laid out like the ring; NULL unless they have moved */
};

void loan_fini(struct loan *loan);

/* Lends the bytes that end at `position`. False if they must be copied instead. */
bool loan_extend(struct loan *loan, uint64_t position);

/* The records before `position` have been read. What is not lent goes back to the kernel. */
void loan_pass(struct loan *loan, uint64_t position);

/* The borrower takes all that has been lent so far, and later gives exactly that back. */
void loan_hand_over(struct loan *loan);
void loan_return(struct loan *loan);

/* Where the lent bytes are now, laid out like the ring. */
const uint8_t *loan_bytes(const struct loan *loan);

/* If so, what was read through `bytes` may have been overwritten. It happens once at most. */
bool loan_has_moved(const struct loan *loan, const uint8_t *bytes);
