/* From the profile of one interval to its sums. */
#pragma once

#include "analysis/select.h"
#include "cli/top/ledger.h"

struct interval_options {
    struct selection selection;
    bool full_names, by_thread;
};

/* Fills an empty ledger with what is selected of an interval's profile, which it narrows. */
bool interval_read(struct ledger *interval, struct profile *profile,
                   const struct interval_options *options, struct error *err);
