/*
 * Takes records from the scan to the replay, in batches. Getting a file's bytes costs about as much
 * as unwinding them, so there the scan has a thread of its own.
 */
#include "base/numbers.h"
#include "base/thread.h"
#include "format/expansion.h"
#include "format/perf_data/reader.h"

enum { BATCH_BYTES = 256 * 1024, WORD = sizeof(uint64_t) };

static bool replay_batch(struct perf_reader *reader, const struct buffer *batch, struct error *err)
{
    for (size_t done = 0; done < batch->size;) {
        struct perf_record record = perf_record_at(batch->bytes + done, reader->big_endian);
        if (!perf_replay(reader, record, err))
            return false;
        done += align_up(record.size, WORD);
    }
    return profile_check(reader->profile, err) &&
           perf_check_expansion(reader, expanded_bytes(reader->profile), err);
}

static bool end_record(struct perf_reader *reader, uint16_t size, struct error *err)
{
    struct buffer *batch = relay_filling(&reader->relay);
    batch->size += align_up(size, WORD);
    if (reader->scans_apart)
        return batch->size < BATCH_BYTES || relay_send(&reader->relay);
    bool ok = replay_batch(reader, batch, err);
    buffer_clear(batch);
    return ok;
}

static uint8_t *begin_record(struct perf_reader *reader, uint16_t size, struct error *err)
{
    uint8_t *bytes = buffer_reserve(relay_filling(&reader->relay), align_up(size, WORD) + WORD);
    return bytes ? bytes : as_null(fail_memory(err));
}

bool perf_deliver(struct perf_reader *reader, struct perf_record record, struct error *err)
{
    uint8_t *bytes = begin_record(reader, record.size, err);
    if (bytes)
        memcpy(bytes, record.bytes, record.size);
    return bytes && end_record(reader, record.size, err);
}

/* The size of what was read, once it is a whole record; 0 if the file has changed meanwhile. */
static uint16_t make_whole(uint8_t *bytes, const struct order_item *item, bool big_endian)
{
    uint16_t size = (uint16_t)item->size, copy_offset = perf_queue_copy_offset(item);
    if (copy_offset)
        return perf_sample_close_at(bytes, copy_offset, size, big_endian);
    return perf_record_at(bytes, big_endian).size == size ? size : 0;
}

bool perf_deliver_due(struct perf_reader *reader, struct error *err)
{
    for (struct order_item item; perf_queue_take(&reader->queue, &item);) {
        uint8_t *bytes = begin_record(reader, (uint16_t)item.size, err);
        if (!bytes)
            return false;
        ssize_t got = perf_queue_read(&reader->queue, &item, bytes);
        if (got < 0)
            return fail_errno(err, "cannot read %s", input_name(reader->input));
        uint16_t size = got == item.size ? make_whole(bytes, &item, reader->big_endian) : 0;
        reader->shrank |= !size;
        if (size && !end_record(reader, size, err))
            return false;
    }
    return true;
}

struct scan_job {
    struct perf_reader *reader;
    uint64_t start, end;
    bool ok;
    struct error failure;
};

static void *scan_apart(void *context)
{
    struct scan_job *job = context;
    struct relay *relay = &job->reader->relay;
    job->ok = perf_scan_file(job->reader, job->start, job->end, &job->failure) && relay_send(relay);
    relay_close(relay);
    return NULL;
}

bool perf_deliver_file(struct perf_reader *reader, uint64_t start, uint64_t end, struct error *err)
{
    struct scan_job job = {reader, start, end};
    pthread_t thread;
    reader->scans_apart = true;
    if (!thread_start(&thread, scan_apart, &job)) {
        reader->scans_apart = false;
        return perf_scan_file(reader, start, end, err);
    }
    bool ok = true;
    for (const struct buffer *batch; ok && (batch = relay_receive(&reader->relay));) {
        ok = replay_batch(reader, batch, err);
        relay_return(&reader->relay);
    }
    relay_close(&reader->relay);
    pthread_join(thread, NULL);
    return ok && (job.ok || fail_as(err, &job.failure));
}
