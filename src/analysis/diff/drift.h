/* Drift: the factor by which a run's length, or the machine's speed, moved every function's cost.
 */
#pragma once

#include "analysis/diff/diff.h"

/* Sets the three drifts from the rows' self costs. False when memory runs out. */
bool drift_estimate(struct diff *diff);
