/* From the profile of one interval to its sums. */
#pragma once

#include "engine/open.h"
#include "query/rolling/rolling_aggregate.h"

/* Fills an empty aggregate with what is selected of an interval's profile, which it narrows.
 * `by_thread` is an option, and no key of every aggregate, because threads multiply the sums. */
bool interval_read(struct aggregate *interval, struct profile *profile,
                   const struct open_options *options, bool by_thread, struct error *err);

/* The key of a function's subject. */
uint64_t interval_function_key(const struct profile *profile, function_id id);
