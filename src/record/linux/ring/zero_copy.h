/*
 * Zero-copy access to the stacks in a perf ring, of which a walk reads few bytes. The unwinder
 * reads them in place, and the reader thread holds `data_tail` back until it is done. The reader
 * never waits for that: if too much of the ring is pinned, it moves those bytes to a spill buffer,
 * and pins no more until they are unpinned. A walk that the move overtook is made again.
 *
 * Only ring_pin_bytes() and ring_pin_has_moved() may be called without the reader thread's lock.
 */
#pragma once

#include "record/linux/events/ring.h"

/* All zeros but for `ring`, at first. The numbers are positions in the ring. */
struct ring_pin {
    const struct ring *ring;
    uint64_t read;                   /* records before it have been read */
    uint64_t pinned;                 /* the end of the last stack that was pinned */
    uint64_t handed_over;            /* that of the last one which the unwinder has been given */
    uint64_t unpinned;               /* that of the last one which it is done with */
    _Atomic(uint8_t *) spill_buffer; /* laid out like the ring; NULL unless they have moved */
};

void ring_pin_fini(struct ring_pin *pin);

/* Pins the bytes that end at `position`. False if they must be copied instead. */
bool ring_pin_extend(struct ring_pin *pin, uint64_t position);

/* The records before `position` have been read. What is not pinned goes back to the kernel. */
void ring_pin_pass(struct ring_pin *pin, uint64_t position);

/* The unwinder takes all that has been pinned so far, and later releases exactly that. */
void ring_pin_hand_over(struct ring_pin *pin);
void ring_pin_release(struct ring_pin *pin);

/* Where the pinned bytes are now, laid out like the ring. */
const uint8_t *ring_pin_bytes(const struct ring_pin *pin);

/* If so, what was read through `bytes` may have been overwritten. It happens once at most. */
bool ring_pin_has_moved(const struct ring_pin *pin, const uint8_t *bytes);
