/*
 * What the parts of the perf.data reader share. Bytes become records (scan.c), which are sorted by
 * timestamp (record_queue.c) and go to the pipeline (replay.c). What describes the recording is
 * in a file's header (header.c) or in a pipe's first records (description.c).
 */
#pragma once

#include <zstd.h>

#include "format/format.h"
#include "format/perf_data/deferred.h"
#include "format/perf_data/kernel.h"
#include "format/perf_data/perf_events.h"
#include "format/perf_data/record_queue.h"
#include "format/perf_data/windows.h"
#include "pipeline/perf_feed.h"

/* Record types that perf adds to the kernel's. */
enum {
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum { PIPE_HEADER_BYTES = 16, FEATURE_FOLDER = 24 };

/* Why the records ended before they should. */
enum early_end { END_NONE, END_TRUNCATED, END_DAMAGED };

struct perf_reader {
    struct input *input;
    const struct read_options *options;
    bool big_endian;
    bool is_folder; /* the file is the `data` of perf record --threads */
    struct perf_events events;
    uint64_t damaged_records;

    /* The scan's own. */
    struct spool file; /* empty for the pipe layout */
    struct perf_windows windows;
    ZSTD_DStream *zstd;
    struct buffer unpacked;
    struct perf_queue queue;
    uint64_t records_seen;
    enum early_end early_end;
    uint64_t end_offset;
    bool unfinished, shrank, has_hardware_trace;

    /* The replay's own. */
    struct perf_sample sample;
    struct profile *profile;
    struct pipeline *pipeline;
    struct perf_feed feed;
    struct deferred_samples deferred;
    struct map totals; /* of each counter that is read with samples */
    struct recorded_kernel kernel;
    int64_t wall_minus_clock_ns; /* 0 if not known */
    bool knows_arch, has_origin, lacks_features;
};

static inline struct cursor with_byte_order(const struct perf_reader *reader, struct cursor in)
{
    in.big_endian = reader->big_endian;
    return in;
}

static inline const char *early_end_name(enum early_end why)
{
    return why == END_TRUNCATED ? "cut short" : "damaged";
}

/* The first reason stays. */
static inline void reader_end_early(struct perf_reader *reader, enum early_end why, uint64_t offset)
{
    if (!reader->early_end) {
        reader->early_end = why;
        reader->end_offset = offset;
    }
}

/* header.c: reads all of a file but its records, and says where those are. */
bool perf_read_header(struct perf_reader *reader, uint64_t *data_start, uint64_t *data_end,
                      struct error *err);

/* description.c */
bool perf_feature_is_used(uint64_t feature);
bool perf_read_feature(struct perf_reader *reader, uint64_t feature, struct cursor in,
                       struct error *err);
void perf_read_event_type(struct perf_reader *reader, struct cursor in);
/* Takes any of perf's own records, and passes over those that describe nothing of use. */
bool perf_read_description(struct perf_reader *reader, struct perf_record record,
                           struct error *err);

/* tracepoints.c: takes what follows a TRACING_DATA record, or its start. */
void perf_read_tracepoints(struct perf_reader *reader, struct cursor in);

/* scan.c: each goes on to the end of the records, or to an early end. */
bool perf_scan_file(struct perf_reader *reader, uint64_t start, uint64_t end, struct error *err);
bool perf_scan_stream(struct perf_reader *reader, struct error *err);

/* folder.c: scans `data`, whose records lie from `start` to `end`, and the files beside it. */
bool perf_scan_folder(struct perf_reader *reader, uint64_t start, uint64_t end, struct error *err);

/* replay.c: replays the records in the queue whose turn has come, or all that are left. */
bool perf_replay_due(struct perf_reader *reader, struct error *err);
bool perf_replay_end(struct perf_reader *reader, struct error *err);
