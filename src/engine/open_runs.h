/* From paths to the runs that a diff compares. */
#pragma once

#include "analysis/diff/runs.h"
#include "engine/open.h"

/* Opens each run by itself, and shows like events in all. `paths` is by side, and `runs` starts as
 * all zeros. A warning that several runs share is given once. */
bool engine_open_runs(struct diff_runs *runs, const struct word_list *paths,
                      const struct open_options *options, bool finds_roots, struct error *err);
