/* When to take the next sample. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pace {
    int64_t period_ns;
    bool halts;      /* a sample halts the target */
    int64_t due_ns;  /* of the last sample */
    int64_t lost_ns; /* to be made up for */
    uint64_t random;
};

struct pace pace_start(uint64_t rate_hz, bool halts, int64_t now_ns);

/* The time of the next sample, after one that took `cost_ns` and ended at `now_ns`. */
int64_t pace_next(struct pace *pace, int64_t now_ns, int64_t cost_ns);

/* The time of the next sample, after the target has stood still for so long without one. The
 * following intervals make up for it, a little each. */
int64_t pace_put_off(struct pace *pace, int64_t now_ns, int64_t stopped_ns);
