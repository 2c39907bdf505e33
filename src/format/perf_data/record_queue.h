/*
 * Orders a perf.data's records by timestamp, as perf's ordered_events does. perf writes each CPU's
 * records in turn, and then a FINISHED_ROUND. Nothing after a round is earlier than the latest
 * record of the round before.
 */
#pragma once

#include "format/common/spool.h"
#include "perf_event/ordered_events.h"

/* Set `file` if records can be read again from one, and `holds_all`. Leave the rest zero. */
struct perf_queue {
    const struct spool *file;
    bool holds_all; /* until the end, since the files of a folder each cover the whole time */
    struct order order;
    struct spool copies[2]; /* of this round's records and of the last round's, by turns */
    unsigned current;
    int64_t latest_ns;            /* of all records so far */
    int64_t latest_last_round_ns; /* as the last round ended */
    int64_t due_ns;
    bool round_ended;
};

void perf_queue_fini(struct perf_queue *queue);

/* An item's tag: the index in `copies` of the spool that has its bytes, or this. */
enum { IN_FILE = 2 };

/* Whether a record of this size is better copied than left in the file. */
bool perf_queue_prefers_copy(const struct perf_queue *queue, size_t size);

/* Queues the first `item.size` bytes of a record. They are copied from `bytes`, or if that is NULL
 * they stay in the file at `item.offset`. */
bool perf_queue_add(struct perf_queue *queue, struct order_item item, const uint8_t *bytes,
                    struct error *err);

/* After each of these, and after each addition, take what is due. */
void perf_queue_end_round(struct perf_queue *queue);
void perf_queue_end(struct perf_queue *queue);

/* False when nothing more is due. */
bool perf_queue_take(struct perf_queue *queue, struct order_item *item);

/* For the item just taken: reads its `size` bytes, as spool_read() does. */
ssize_t perf_queue_read(const struct perf_queue *queue, const struct order_item *item, uint8_t *to);

/* The bytes of the copies that it holds, in memory and on disk. */
uint64_t perf_queue_size(const struct perf_queue *queue);
