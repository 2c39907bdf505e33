/* The test for one run a side, where only sampling noise can be known. It goes by shares. */
#pragma once

#include "analysis/diff/changes.h"

/* Sets the p-values and marks of a diff whose costs and drift are set. Reorders its rows. */
void share_test(struct diff *diff);
