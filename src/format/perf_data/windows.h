/*
 * The parts of a file that the scan has read last. A record waits in its window for its turn, and
 * the replay borrows it from there, so its stack is never copied again.
 */
#pragma once

#include "format/common/spool.h"
#include "format/perf_data/handoff.h"

/* The others are for the batches that are on their way. */
enum { LENDING_WINDOWS = 16, WINDOW_COUNT = LENDING_WINDOWS + RELAY_BATCHES };

/* All zeros has read nothing. */
struct perf_windows {
    struct spool_window all[WINDOW_COUNT];
    size_t turns;
    bool holds_waiting; /* the current one: it must be left by a turn, and not be filled again */
};

void perf_windows_fini(struct perf_windows *windows);

static inline struct spool_window *perf_windows_current(struct perf_windows *windows)
{
    return &windows->all[windows->turns % WINDOW_COUNT];
}

/* Makes the oldest window the current one. A batch must be sent before each turn: the relay then
 * sees to it that nobody still borrows from that window. */
void perf_windows_turn(struct perf_windows *windows);

/* Those bytes of the file, to be put in the batch that is being filled; NULL if they are gone. */
const uint8_t *perf_windows_lend(const struct perf_windows *windows, uint64_t offset, size_t size);
