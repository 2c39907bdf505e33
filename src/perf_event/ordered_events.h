/* Puts records that arrive a CPU at a time into time order. Equal times keep their order. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

/* The queue looks only at the time. The rest is the owner's, and the bytes stay where they are. */
struct order_item {
    int64_t time_ns;
    union {
        void *pointer;
        uint64_t offset;
    };
    uint32_t size;
    uint32_t tag;
};

struct order_entry {
    struct order_item item;
    uint64_t arrival;
};

/* All zeros is an empty queue. */
struct order {
    VECTOR(struct order_entry) heap;
    uint64_t arrivals;
};

void order_fini(struct order *order);

/* False when memory runs out. */
bool order_push(struct order *order, struct order_item item);

/* Takes out the earliest item, unless there is none or it is later than `limit_ns`. */
bool order_pop(struct order *order, int64_t limit_ns, struct order_item *item);

static inline size_t order_count(const struct order *order)
{
    return order->heap.count;
}
