/* What changed between two sets of runs, and whether it is more than noise: docs/diff.md. */
#pragma once

#include "analysis/diff/changes.h"

/* `diff` starts as all zeros, and does not move. Each side has a run, and all show one unit. */
bool diff_init(struct diff *diff, const struct diff_runs *runs, struct diff_options options,
               struct error *err);
void diff_fini(struct diff *diff);
