/*
 * The test for several runs a side, in which a run is one observation. A change must pass Student's
 * t-test against the variance between runs, and a z-test against what sampling alone would give,
 * since a few runs can be alike by chance.
 */
#pragma once

#include "analysis/diff/changes.h"

/* Sets the p-values, margins and marks of a diff whose costs and drift are set, and whose rows are
 * in the table's order. `speeds` has each run's drift from its side; they average 1 in each.
 * It is NULL if there is no drift. */
void run_test(struct diff *diff, const double *speeds);
