/* From the profile of one interval to its sums. */
#pragma once

#include "query/filter/select.h"
#include "query/rolling/rolling_aggregate.h"

struct interval_options {
    struct selection selection;
    bool full_names;
    bool by_thread; /* an option, and no key of every aggregate: threads multiply the sums */
};

/* Fills an empty aggregate with what is selected of an interval's profile, which it narrows. */
bool interval_read(struct aggregate *interval, struct profile *profile,
                   const struct interval_options *options, struct error *err);
