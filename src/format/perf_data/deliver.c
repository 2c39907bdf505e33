/*
 * Takes records from the scan to the replay, in batches. Getting a file's bytes costs about as much
 * as unwinding them, so there the scan has a thread of its own.
 */
#include "base/numbers.h"
#include "format/common/import.h"
#include "format/perf_data/perf_reader.h"

enum {
    BATCH_BYTES = 256 * 1024,
    WORD = sizeof(uint64_t),
    CACHE_LINE_BYTES = 64,
    USUAL_HEAD_BYTES = 320, /* of a sample, up to its stack copy */
};

/* A batch is a series of these, each at a multiple of WORD. */
struct parcel {
    const uint8_t *lent; /* a record in a window; if NULL, the record is in `own` */
    _Alignas(WORD) uint8_t own[];
};

static size_t parcel_size(uint16_t own_size)
{
    return sizeof(struct parcel) + align_up(own_size, WORD);
}

/* The scan's core has it in its cache, and this one has not. */
static void prefetch_head(const struct parcel *parcel)
{
    for (size_t offset = 0; offset < USUAL_HEAD_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((parcel->lent ? parcel->lent : parcel->own) + offset);
}

bool perf_check_expansion(const struct perf_reader *reader, uint64_t bytes, struct error *err)
{
    uint64_t limit = reader->options->expansion_limit;
    return bytes <= limit || !(reader->uses_zstd || input_is_compressed(reader->input)) ||
           fail_expansion(reader->input, limit, err);
}

bool perf_replay_batch(struct perf_reader *reader, const struct buffer *batch, struct error *err)
{
    for (size_t done = 0; done < batch->size;) {
        const struct parcel *parcel = (const void *)(batch->bytes + done);
        struct perf_record record =
            perf_record_at(parcel->lent ? parcel->lent : parcel->own, reader->big_endian);
        done += parcel_size(parcel->lent ? 0 : record.size);
        if (done < batch->size)
            prefetch_head((const void *)(batch->bytes + done));
        if (!perf_replay(reader, record, err))
            return false;
    }
    return profile_check(reader->profile, err) &&
           perf_check_expansion(reader, expanded_bytes(reader->profile), err);
}

/* Gives the place for a record of its own, which may grow by a word. */
static uint8_t *begin_parcel(struct perf_reader *reader, const uint8_t *lent, uint16_t own_size,
                             struct error *err)
{
    struct parcel *parcel =
        (void *)buffer_reserve(relay_filling(&reader->relay), parcel_size(own_size) + WORD);
    if (!parcel)
        return as_null(fail_memory(err));
    parcel->lent = lent;
    return parcel->own;
}

static bool end_parcel(struct perf_reader *reader, uint16_t own_size, struct error *err)
{
    struct buffer *batch = relay_filling(&reader->relay);
    batch->size += parcel_size(own_size);
    if (reader->scans_apart)
        return batch->size < BATCH_BYTES || relay_send(&reader->relay);
    bool ok = perf_replay_batch(reader, batch, err);
    buffer_clear(batch);
    return ok;
}

bool perf_deliver(struct perf_reader *reader, struct perf_record record, struct error *err)
{
    uint8_t *bytes = begin_parcel(reader, NULL, record.size, err);
    if (bytes)
        memcpy(bytes, record.bytes, record.size);
    return bytes && end_parcel(reader, record.size, err);
}

/* The size of what was read, once it is a whole record; 0 if the file has changed meanwhile. */
static uint16_t make_whole(uint8_t *bytes, const struct order_item *item, bool big_endian)
{
    uint16_t size = (uint16_t)item->size, copy_offset = perf_queue_copy_offset(item);
    if (copy_offset)
        return perf_sample_close_at(bytes, copy_offset, size, big_endian);
    return perf_record_at(bytes, big_endian).size == size ? size : 0;
}

static bool deliver_copy(struct perf_reader *reader, const struct order_item *item,
                         struct error *err)
{
    uint8_t *bytes = begin_parcel(reader, NULL, (uint16_t)item->size, err);
    if (!bytes)
        return false;
    ssize_t got = perf_queue_read(&reader->queue, item, bytes);
    if (got < 0)
        return fail_errno(err, "cannot read %s", input_name(reader->input));
    uint16_t size = got == item->size ? make_whole(bytes, item, reader->big_endian) : 0;
    reader->shrank |= !size;
    return !size || end_parcel(reader, size, err);
}

static bool deliver_item(struct perf_reader *reader, const struct order_item *item,
                         struct error *err)
{
    const uint8_t *lent = perf_queue_is_whole_in_file(item)
                              ? perf_windows_lend(&reader->windows, item->offset, item->size)
                              : NULL;
    if (!lent || perf_record_at(lent, reader->big_endian).size != item->size)
        return deliver_copy(reader, item, err);
    return begin_parcel(reader, lent, 0, err) && end_parcel(reader, 0, err);
}

bool perf_deliver_due(struct perf_reader *reader, struct error *err)
{
    for (struct order_item item; perf_queue_take(&reader->queue, &item);)
        if (!deliver_item(reader, &item, err))
            return false;
    return true;
}
