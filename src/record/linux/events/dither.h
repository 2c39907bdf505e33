/*
 * Jitters the sampling clock, to avoid lockstep with the program. A fixed period samples a loop of
 * nearly that length at the same few places, and the error does not shrink with time. So the ticks
 * run a few periods ahead of and behind their nominal times in turn, by random amounts. The mean
 * rate stays the one that was asked for, and every sample has the same weight.
 *
 * A per-CPU clock gets a new period at each update. PERF_EVENT_IOC_PERIOD does not reach inherited
 * events, so a per-thread clock always runs 1/DITHER_SPEEDUP too fast, and is paused at varying
 * intervals to make up for that. Each pause shifts its phase by the golden section of a period,
 * which covers a loop that is in lockstep more evenly than random shifts would.
 */
#pragma once

#include "record/linux/events/evlist.h"

/* Only the reader thread uses it. */
struct dither {
    const struct evlist *evlist;
    int64_t nominal_ns, period_ns;
    int64_t since_ns, due_ns; /* the last update and the next */
    /* The weight of the ticks so far less the time that has passed, and the value that it is being
     * steered to. It is bounded, so that nothing is made up for after the recorder was stopped. */
    int64_t ahead_ns, target_ns;
    int64_t pause_ns;
    bool is_paused;
};

void dither_init(struct dither *dither, const struct evlist *evlist);

/* Call it by `due_ns`. */
void dither_update(struct dither *dither);
