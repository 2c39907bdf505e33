/*
 * Keeps the clock out of step with the program. A fixed period samples a loop of nearly that length
 * at the same few places, and the error does not shrink with time. So the ticks get a few periods
 * ahead and behind in turn, by random amounts, and drift through any loop. Their mean rate stays
 * the one that was asked for, and every sample weighs the same.
 *
 * A clock on a CPU is given another period at each turn. That of an inherited event cannot be
 * changed, so a clock that follows threads always runs a little fast, and pays that back in pauses
 * that come more and less often. Each moves its ticks by the golden section of a period, which
 * spreads them more evenly than chance would over a loop that is in step with the fast clock.
 */
#pragma once

#include "record/linux/events/evlist.h"

/* Only the reader thread uses it. */
struct dither {
    const struct evlist *evlist;
    int64_t nominal_ns, period_ns;
    int64_t since_ns, due_ns; /* the last turn and the next */
    /* What the ticks have stood for beyond the time that has passed. It is bounded, so that nothing
     * is made up for after the recorder was stopped. */
    int64_t ahead_ns, aim_ns;
    int64_t pause_ns;
    bool is_paused;
};

void dither_init(struct dither *dither, const struct evlist *evlist);

/* Call it by `due_ns`. */
void dither_turn(struct dither *dither);
