/*
 * The one decoder of the kernel's records, for live rings and perf.data alike. A record is `size`
 * bytes in one piece, header included, at any alignment. Samples are in sample.h.
 */
#pragma once

#include "base/task.h"
#include "perf_event/attr.h"

enum {
    LONGEST_PERF_RECORD = UINT16_MAX,
    RECORD_CALLCHAIN_DEFERRED = 22, /* newer than the system's header may be */
};

struct perf_record {
    const uint8_t *bytes;
    uint32_t type;
    uint16_t misc, size;
    bool big_endian;
    bool is_trimmed; /* a sample that ends with the valid part of its stack copy */
};

/* The record that starts at `bytes`, of which this reads the 8-byte header. The caller checks that
 * `size` is at least that, and that so many bytes are there. */
static inline struct perf_record perf_record_at(const void *bytes, bool big_endian)
{
    struct cursor in = cursor_over(bytes, sizeof(struct perf_event_header));
    in.big_endian = big_endian;
    struct perf_record record = {.bytes = bytes, .big_endian = big_endian};
    record.type = cursor_u32(&in);
    record.misc = cursor_u16(&in);
    record.size = cursor_u16(&in);
    return record;
}

/* A record of which only the first perf_record_used_size() bytes were kept. */
static inline struct perf_record perf_record_trimmed(const void *bytes, uint16_t size,
                                                     bool big_endian)
{
    struct perf_record record = perf_record_at(bytes, big_endian);
    record.is_trimmed = record.size > size;
    record.size = size;
    return record;
}

/* A cursor past the header, whose offsets count from the record's start. */
static inline struct cursor perf_record_body(struct perf_record record)
{
    struct cursor in = cursor_over(record.bytes, record.size);
    in.big_endian = record.big_endian;
    cursor_skip(&in, sizeof(struct perf_event_header));
    return in;
}

/* For ordering: these read one word, and give 0 if the record has none. In a sample that word is
 * among the first PERF_SAMPLE_HEAD bytes. */
enum { PERF_SAMPLE_HEAD = 72 };
int64_t perf_record_time(const struct perf_layout *layout, struct perf_record record);
uint64_t perf_record_id(const struct perf_layout *layout, struct perf_record record);

/* What a record other than a sample says. Text is borrowed from the record. */
struct perf_side_band {
    uint32_t type;
    struct task task;
    uint16_t cpu;
    struct mmap_event mapping;      /* MMAP, MMAP2; of size 0 unless it is the host's code */
    const char *name;               /* COMM */
    bool is_exec;                   /* COMM */
    int32_t parent_pid, parent_tid; /* FORK */
    bool is_synthetic;              /* FORK: perf made it up, for a task that was already there */
    uint64_t lost;                  /* LOST, LOST_SAMPLES */
    uint64_t id;                    /* LOST, THROTTLE, UNTHROTTLE: the event's */
};

/* False if the record is damaged. Of other types than those above it gives the time and CPU. */
bool perf_record_side_band(const struct perf_layout *layout, struct perf_record record,
                           struct perf_side_band *out);
