#include "format/perf_data/record_queue.h"

#include "base/numbers.h"

enum {
    /* In a file without rounds, the earliest of so many is taken to be due. That is more than the
     * rings of a large machine hold. */
    MOST_WAITING = (1 << 20) - 1,
    /* Copying this many bytes in and out costs about as much as a system call to reread them. */
    LONGEST_CHEAP_COPY = 2 * 1024,
};

void perf_queue_fini(struct perf_queue *queue)
{
    order_fini(&queue->order);
    for (size_t i = 0; i < COUNT_OF(queue->copies); i++)
        spool_fini(&queue->copies[i]);
}

bool perf_queue_prefers_copy(const struct perf_queue *queue, size_t size)
{
    return size <= LONGEST_CHEAP_COPY && spool_has_room(&queue->copies[queue->current], size);
}

bool perf_queue_add(struct perf_queue *queue, struct order_item item, const uint8_t *bytes,
                    struct error *err)
{
    item.tag = bytes ? queue->current : IN_FILE;
    if (bytes) {
        item.offset = spool_size(&queue->copies[item.tag]);
        uint8_t *to = spool_extend(&queue->copies[item.tag], item.size, err);
        if (!to)
            return false;
        memcpy(to, bytes, item.size);
    }
    queue->latest_ns = MAX(queue->latest_ns, item.time_ns);
    return order_push(&queue->order, item) || fail_memory(err);
}

void perf_queue_end_round(struct perf_queue *queue)
{
    if (queue->holds_all)
        return;
    queue->due_ns = queue->latest_last_round_ns;
    queue->latest_last_round_ns = queue->latest_ns;
    queue->round_ended = true;
}

void perf_queue_end(struct perf_queue *queue)
{
    queue->due_ns = INT64_MAX;
}

/* Once a round's due records are taken, none is left of the round before it. Records without a
 * time never wait, so in a file of such records the queue is always empty. */
static void reuse_copies(struct perf_queue *queue)
{
    if (queue->round_ended)
        queue->current ^= 1;
    if (queue->round_ended || !order_count(&queue->order))
        spool_clear(&queue->copies[queue->current]);
    queue->round_ended = false;
    queue->due_ns = 0;
}

bool perf_queue_take(struct perf_queue *queue, struct order_item *item)
{
    bool overfull = !queue->holds_all && order_count(&queue->order) > MOST_WAITING;
    if (order_pop(&queue->order, overfull ? INT64_MAX : queue->due_ns, item))
        return true;
    reuse_copies(queue);
    return false;
}

ssize_t perf_queue_read(const struct perf_queue *queue, const struct order_item *item, uint8_t *to)
{
    const struct spool *spool = item->tag == IN_FILE ? queue->file : &queue->copies[item->tag];
    return spool_read(spool, to, item->offset, item->size);
}

uint64_t perf_queue_size(const struct perf_queue *queue)
{
    return spool_size(&queue->copies[0]) + spool_size(&queue->copies[1]);
}
