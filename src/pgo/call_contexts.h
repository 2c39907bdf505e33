/* The step of execution_counts.h that reads the stacks. */
#pragma once

#include "pgo/execution_counts.h"

/* Given the functions, adds the contexts and the calls, with samples but no counts. False when
 * memory runs out. */
bool find_contexts_and_calls(struct execution_counts *counts, bool splits_callers);
