#include "format/perf_data/queue.h"

#include "base/numbers.h"
#include "trace/perf_sample.h"

enum {
    /* In a file without rounds, the earliest of so many is taken to be due. That is more than the
     * rings of a large machine hold. */
    MOST_WAITING = (1 << 20) - 1,
    LONGEST_CHEAP_COPY = 2048,
};

void perf_queue_fini(struct perf_queue *queue)
{
    order_fini(&queue->order);
    for (size_t i = 0; i < COUNT_OF(queue->copies); i++)
        spool_fini(&queue->copies[i]);
    for (size_t i = 0; i < COUNT_OF(queue->windows); i++)
        spool_window_fini(&queue->windows[i]);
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

bool perf_queue_add_copy(struct perf_queue *queue, int64_t time_ns,
                         const struct perf_layout *layout, struct perf_record record,
                         struct error *err)
{
    struct spool *copies = &queue->copies[queue->current];
    struct perf_shrink shrink = perf_record_plan_shrink(layout, record);
    struct order_item item = {time_ns, .offset = spool_size(copies), shrink.size, queue->current};
    uint8_t *to = spool_extend(copies, align_up(shrink.size, sizeof(uint64_t)), err);
    if (to)
        perf_record_shrink(to, record, shrink);
    return to && add(queue, item, err);
}

bool perf_queue_add_in_file(struct perf_queue *queue, int64_t time_ns, uint64_t offset,
                            uint16_t size, struct error *err)
{
    return add(queue, (struct order_item){time_ns, .offset = offset, size, IN_FILE}, err);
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

static void drop_copies(struct perf_queue *queue)
{
    spool_clear(&queue->copies[queue->current]);
    buffer_clear(&queue->windows[queue->current].bytes);
}

/* Once a round's due records are taken, none is left of the round before it. Records without a
 * time never wait, so in a file of such records the queue is always empty. */
static void reuse_copies(struct perf_queue *queue)
{
    if (queue->round_ended)
        queue->current ^= 1;
    if (queue->round_ended || !order_count(&queue->order))
        drop_copies(queue);
    queue->round_ended = false;
    queue->due_ns = 0;
}

static uint8_t *find_bytes(struct perf_queue *queue, const struct order_item *item)
{
    const struct spool *spool = item->tag == IN_FILE ? queue->file : &queue->copies[item->tag];
    if (item->tag != IN_FILE && item->offset >= spool->size_on_disk)
        return spool->latest.bytes + (item->offset - spool->size_on_disk);
    struct spool_window *window = &queue->windows[item->tag];
    struct cursor in = spool_peek(spool, window, item->offset, item->size, 0);
    return cursor_left(&in) >= item->size ? window->bytes.bytes + (item->offset - window->offset)
                                          : NULL;
}

bool perf_queue_take(struct perf_queue *queue, struct due_record *due)
{
    struct order_item item;
    bool overfull = order_count(&queue->order) > MOST_WAITING;
    if (!order_pop(&queue->order, overfull ? INT64_MAX : queue->due_ns, &item)) {
        reuse_copies(queue);
        return false;
    }
    *due = (struct due_record){find_bytes(queue, &item), (uint16_t)item.size};
    return true;
}

bool perf_queue_check(const struct perf_queue *queue, const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(queue->windows); i++)
        if (!spool_window_check(&queue->windows[i], name, err))
            return false;
    return true;
}

uint64_t perf_queue_size(const struct perf_queue *queue)
{
    return spool_size(&queue->copies[0]) + spool_size(&queue->copies[1]);
}
