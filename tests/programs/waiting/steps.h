/* What the programs in this folder share. */
#pragma once

#include <time.h>

/* A function that keeps its own frame and name. */
#define STEP __attribute__((noinline, noclone, no_icf)) static void

static volatile long sink;

static inline long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline __attribute__((always_inline)) void compute_for(long cpu_ns)
{
    for (long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        for (int i = 0; i < 100000; i++)
            sink++;
}
