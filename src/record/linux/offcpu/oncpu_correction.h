/*
 * What each tick of the clock stands for. Ticks alone can miss a thread's running time by much: the
 * clock stands still around each switch, and a thread's rhythm can fall into step with it. So the
 * weights are steered towards the time that the scheduler saw the thread run.
 */
#pragma once

#include "base/map.h"

/* All zeros is empty. */
struct oncpu_correction {
    struct map given_ns; /* by thread */
};

struct oncpu_tick {
    int32_t tid;
    int64_t ran_ns;   /* by the thread so far; 0 if that is not known */
    int64_t usual_ns; /* what such a tick stands for on average */
};

void oncpu_correction_fini(struct oncpu_correction *weights);

/* The usual weight while the thread's total is right to `period_ns`, or without memory. */
int64_t oncpu_correction_weigh(struct oncpu_correction *weights, struct oncpu_tick tick,
                               int64_t period_ns);
void oncpu_correction_forget(struct oncpu_correction *weights, int32_t tid);
