/*
 * A clock event that follows the target is stopped and started at each of its context switches, and
 * in a virtual machine that costs more than the switch. So while switches are very frequent, the
 * clock runs only in short bursts, with pauses of random length between them.
 */
#pragma once

#include "record/linux/events/evlist.h"
#include "record/linux/offcpu/bpf_source.h"

/* Set the first two, and leave the rest zero. Only the reader thread uses it then. */
struct duty_cycle {
    struct evlist *evlist;
    const struct offcpu_bpf *tracer;
    struct cpu_counts starts, earlier_starts;
    int64_t counted_ns; /* when `starts` was read */
    int64_t toggle_ns;  /* the end of the burst or pause; 0 while the clock runs all the time */
    int64_t cost_ns;    /* of starting all its events */
    bool is_paused;
};

void duty_cycle_fini(struct duty_cycle *duty);

/* When the next call below is due, at the latest. NULL stands for a clock that never pauses. */
int64_t duty_cycle_due_ns(const struct duty_cycle *duty);

/* Call it after each pass over the rings, since it changes what later ticks stand for. */
void duty_cycle_update(struct duty_cycle *duty);
