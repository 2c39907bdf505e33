/* Drift: the factor by which a run's length, or the machine's speed, moved every function's cost.
 */
#pragma once

#include "analysis/diff/runs.h"

struct drift {
    double typical;     /* the typical function's new cost over its old */
    double least, most; /* what it may be, to judge by shares alone */
};

#define NO_DRIFT ((struct drift){1, 1, 1})

struct cost_pair {
    double cost[SIDE_COUNT];
};

/* From the functions' self costs and their sums, by side. False when memory runs out. */
bool drift_estimate(struct drift *drift, const struct cost_pair *functions, size_t count,
                    const double *whole);
