/* One of the kernel's ring buffers, which any number of events on one CPU write into. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "base/numbers.h"
#include "perf_event/record.h"

struct ring {
    int fd;                               /* of the event that owns it; for poll() */
    uint64_t owner_id;                    /* or that of the event which writes in its place */
    struct perf_event_mmap_page *control; /* NULL unless it is open */
    const uint8_t *data;
    size_t size; /* a power of two */
};

/* Opens the owner, as event_open() does, and maps its ring. Sets errno. */
bool ring_init(struct ring *ring, const struct perf_event_attr *owner, int pid, int cpu,
               size_t size);
void ring_fini(struct ring *ring);

/* Positions only grow. The records from the tail up to the head are whole. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const struct ring *ring)
{
    return ring->control->data_tail;
}

/* Lets the kernel overwrite what lies before `position`. */
static inline void ring_release(const struct ring *ring, uint64_t position)
{
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

struct ring_span {
    size_t offset, size; /* in `data` */
};

/* The bytes from `position` up to `end`, or as many as lie before the ring wraps around. */
static inline struct ring_span ring_span(const struct ring *ring, uint64_t position, uint64_t end)
{
    size_t offset = position & (ring->size - 1);
    return (struct ring_span){offset, MIN(end - position, ring->size - offset)};
}

/* A record that wraps around the end is put together in `scratch`. */
struct perf_record ring_record(const struct ring *ring, uint64_t position,
                               uint8_t scratch[static LONGEST_PERF_RECORD]);
