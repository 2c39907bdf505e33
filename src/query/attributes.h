/* The shown samples by an attribute that is no part of their stacks. Each of these fills a tally
 * that starts as all zeros. A row's self and total cost are equal. */
#pragma once

#include "query/tally.h"

/* A row's `id` is the CPU, or CPU_UNKNOWN. */
bool tally_by_cpu(struct tally *tally, const struct profile *profile, struct error *err);

/* A row's `id` is a label with one value of the key, or 0 for the samples that lack it. A sample
 * with several values counts under each. */
bool tally_by_label(struct tally *tally, const struct profile *profile, const char *key,
                    struct error *err);

/* A round length that divides the samples' time into at most some thirty slices. */
int64_t time_slice_ns(const struct profile *profile);

/* A row's `id` is the number of its slice since the profile's start, in order and without gaps. A
 * wait is shared among the slices that it spans. */
bool tally_by_time(struct tally *tally, const struct profile *profile, int64_t slice_ns,
                   struct error *err);
