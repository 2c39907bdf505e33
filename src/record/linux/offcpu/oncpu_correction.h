/*
 * Corrects the weights of clock samples, so that on-CPU and off-CPU time add up to a thread's life.
 * Samples alone can miss its running time by much: the clock stands still around each context
 * switch, and a thread can fall into lockstep with it. So the weights are steered towards the
 * running time that the scheduler saw.
 */
#pragma once

#include "base/map.h"

/* All zeros is empty. */
struct oncpu_correction {
    struct map attributed_ns; /* by thread */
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
