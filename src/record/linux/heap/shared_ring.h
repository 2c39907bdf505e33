/* The recorder's end of one process's ring: see preload/heap_protocol.h. The process may write
 * anything into it at any time. */
#pragma once

#include "record/linux/heap/heap_run.h"

/* Set `pid`, and leave the rest zero. */
struct shared_ring {
    int32_t pid;
    struct heap_ring *header; /* NULL until it is mapped */
    uint64_t read;            /* the records before this position have been copied */
    struct reported_losses reported;
    bool holds_later; /* the last reading stopped at a record from after its batch's time */
};

/* False unless the descriptor is of a ring that cannot shrink. */
bool shared_ring_map(struct shared_ring *ring, int fd);
/* Tells the process to stop writing. */
void shared_ring_fini(struct shared_ring *ring);

/* Adds the records up to the batch's present time, as a run, and gives their size. Once the process
 * `is_over`, a record that a thread never finished is passed over. */
size_t shared_ring_read(struct shared_ring *ring, struct batch *batch, int64_t since_ns,
                        bool is_over);

/* Gives the room of what has been read back to the process. */
void shared_ring_release(struct shared_ring *ring);

/* In place of that: asks the process to wait for it. */
void shared_ring_heartbeat(struct shared_ring *ring);
