#include "perf_event/ordered_events.h"

static bool comes_before(const struct order_entry *a, const struct order_entry *b)
{
    return a->item.time_ns != b->item.time_ns ? a->item.time_ns < b->item.time_ns
                                              : a->arrival < b->arrival;
}

void order_fini(struct order *order)
{
    vector_fini(&order->heap);
}

bool order_push(struct order *order, struct order_item item)
{
    struct order_entry entry = {item, order->arrivals++};
    if (!vector_push(&order->heap, entry))
        return false;
    struct order_entry *heap = order->heap.items;
    size_t hole = order->heap.count - 1;
    for (; hole && comes_before(&entry, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = entry;
    return true;
}

bool order_pop(struct order *order, int64_t limit_ns, struct order_item *item)
{
    struct order_entry *heap = order->heap.items;
    if (!order->heap.count || heap[0].item.time_ns > limit_ns)
        return false;
    *item = heap[0].item;
    size_t last = --order->heap.count, hole = 0;
    for (size_t child; (child = 2 * hole + 1) < last; hole = child) {
        child += child + 1 < last && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[last]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = heap[last];
    return true;
}
