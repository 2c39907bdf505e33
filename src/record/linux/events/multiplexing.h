/* With more events than counters, the kernel lets them take turns. What each has counted is then
 * scaled by how long it was wanted, over how long it had a counter. */
#pragma once

#include <stdint.h>

struct counter_times {
    uint64_t enabled_ns, running_ns;
};

/* A thread's events on `sharers` CPUs are all enabled whenever it runs, though only one counts. */
static inline double multiplexing_scale(struct counter_times times, uint64_t sharers)
{
    double wanted_ns = (double)times.enabled_ns / (double)sharers;
    return times.running_ns && wanted_ns > 1.01 * (double)times.running_ns
               ? wanted_ns / (double)times.running_ns
               : 1;
}
