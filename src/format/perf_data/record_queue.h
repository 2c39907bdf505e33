/*
 * Holds a perf.data's records until their turn in time. perf writes what each CPU has, in turn, and
 * then ends a round. Nothing after a round is earlier than the latest record of the round before.
 */
#pragma once

#include "format/common/spool.h"
#include "perf_event/ordered_events.h"
#include "perf_event/sample.h"

/* Set `file` if records can be read again from one, and leave the rest zero. */
struct perf_queue {
    const struct spool *file;
    struct order order;
    struct spool copies[2]; /* of this round's records and of the last round's, by turns */
    unsigned current;
    int64_t latest_ns;            /* of all records so far */
    int64_t latest_last_round_ns; /* as the last round ended */
    int64_t due_ns;
    bool round_ended;
};

void perf_queue_fini(struct perf_queue *queue);

/* Whether a record of this size is better copied than left in the file. */
bool perf_queue_prefers_copy(const struct perf_queue *queue, size_t size);

bool perf_queue_add_copy(struct perf_queue *queue, int64_t time_ns, struct perf_record record,
                         struct perf_shrink shrink, struct error *err);

/* Only the first `size` bytes of the record will be read again. If they end inside a stack copy,
 * `copy_offset` is where that starts, and otherwise 0. */
bool perf_queue_add_in_file(struct perf_queue *queue, int64_t time_ns, uint64_t offset,
                            uint16_t size, uint16_t copy_offset, struct error *err);

/* After each of these, and after each addition, take what is due. */
void perf_queue_end_round(struct perf_queue *queue);
void perf_queue_end(struct perf_queue *queue);

/* False when nothing more is due. */
bool perf_queue_take(struct perf_queue *queue, struct order_item *item);

/* For the item just taken: reads its `size` bytes, as spool_read() does. */
ssize_t perf_queue_read(const struct perf_queue *queue, const struct order_item *item, uint8_t *to);
bool perf_queue_is_whole_in_file(const struct order_item *item);
uint16_t perf_queue_copy_offset(const struct order_item *item);

/* The bytes of the copies that it holds, in memory and on disk. */
uint64_t perf_queue_size(const struct perf_queue *queue);
