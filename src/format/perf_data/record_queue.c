#include "format/perf_data/record_queue.h"

#include "base/numbers.h"

enum {
    /* In a file without rounds, the earliest of so many is taken to be due. That is more than the
     * rings of a large machine hold. */
    MOST_WAITING = (1 << 20) - 1,
    /* Copying this many bytes in and out costs about as much as a system call to read them again.
     */
    LONGEST_CHEAP_COPY = 2 * 1024,
    /* An item's tag is the index of its `copies`, or else this plus its copy's offset. */
    IN_FILE = 2,
};

void perf_queue_fini(struct perf_queue *queue)
{
    order_fini(&queue->order);
    for (size_t i = 0; i < COUNT_OF(queue->copies); i++)
        spool_fini(&queue->copies[i]);
}

bool perf_queue_prefers_copy(const struct perf_queue *queue, size_t size)
{
    return size <= LONGEST_CHEAP_COPY &&
           spool_has_room(&queue->copies[queue->current], align_up(size, sizeof(uint64_t)));
}

static bool add(struct perf_queue *queue, struct order_item item, struct error *err)
{
    queue->latest_ns = MAX(queue->latest_ns, item.time_ns);
    return order_push(&queue->order, item) || fail_memory(err);
}

bool perf_queue_add_copy(struct perf_queue *queue, int64_t time_ns, struct perf_record record,
                         struct perf_shrink shrink, struct error *err)
{
    struct spool *copies = &queue->copies[queue->current];
    struct order_item item = {time_ns, .offset = spool_size(copies), shrink.size, queue->current};
    uint8_t *to = spool_extend(copies, align_up(shrink.size, sizeof(uint64_t)), err);
    if (to)
        perf_record_shrink(to, record, shrink);
    return to && add(queue, item, err);
}

bool perf_queue_add_in_file(struct perf_queue *queue, int64_t time_ns, uint64_t offset,
                            uint16_t size, uint16_t copy_offset, struct error *err)
{
    struct order_item item = {time_ns, .offset = offset, size, IN_FILE + copy_offset};
    return add(queue, item, err);
}

void perf_queue_end_round(struct perf_queue *queue)
{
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
    bool overfull = order_count(&queue->order) > MOST_WAITING;
    if (order_pop(&queue->order, overfull ? INT64_MAX : queue->due_ns, item))
        return true;
    reuse_copies(queue);
    return false;
}

ssize_t perf_queue_read(const struct perf_queue *queue, const struct order_item *item, uint8_t *to)
{
    const struct spool *spool = item->tag >= IN_FILE ? queue->file : &queue->copies[item->tag];
    return spool_read(spool, to, item->offset, item->size);
}

bool perf_queue_is_whole_in_file(const struct order_item *item)
{
    return item->tag == IN_FILE;
}

uint16_t perf_queue_copy_offset(const struct order_item *item)
{
    return item->tag > IN_FILE ? (uint16_t)(item->tag - IN_FILE) : 0;
}

uint64_t perf_queue_size(const struct perf_queue *queue)
{
    return spool_size(&queue->copies[0]) + spool_size(&queue->copies[1]);
}
