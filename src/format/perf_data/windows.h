/*
 * The blocks of a file that the scan has read last. A record stays in its window until it is
 * replayed, and workers unwind its stack there, so the stack is not copied again.
 */
#pragma once

#include "format/common/spool.h"

enum { WINDOW_COUNT = 16 };

struct perf_window {
    struct spool_window view;
    uint64_t mark; /* pipeline_mark() after the last sample whose stack lies here */
};

/* All zeros has read nothing. */
struct perf_windows {
    struct perf_window all[WINDOW_COUNT];
    size_t turns;
    bool has_queued_record; /* the current window has a queued record, and must not be refilled */
};

void perf_windows_fini(struct perf_windows *windows);

static inline struct spool_window *perf_windows_current(struct perf_windows *windows)
{
    return &windows->all[windows->turns % WINDOW_COUNT].view;
}

/* Makes the oldest window the current one. Flush the pipeline to its mark before refilling it. */
struct perf_window *perf_windows_advance(struct perf_windows *windows);

/* The window that has those bytes of the file; NULL if they are gone. */
struct perf_window *perf_windows_find(struct perf_windows *windows, uint64_t offset, size_t size);
