/*
 * Reads the intervals of continuous recordings, on all cores.
 *
 * For a question that needs only sums, the intervals of an hour are added up first, then the hours
 * of a day, then the days. A summary is such a sum, saved. The sums are made in the same way
 * whether or not there are summaries, so those cannot change an answer, not even the order of ties.
 */
#pragma once

#include "format/format.h"
#include "profile/folding.h"
#include "profile/merge.h"
#include "store/interval_name.h"

/* Profiles that are merged, and folded as they come. */
struct profile_sum {
    struct merged merged;
    struct folding folding;
};

void profile_sum_fini(struct profile_sum *sum);

/* As merged_take(). */
bool profile_sum_take(struct profile_sum *sum, struct profile *part, struct error *err);

struct interval_file {
    const char *folder; /* borrowed */
    size_t operand;     /* which tells one folder from another */
    struct interval_span span;
    bool is_wanted, has_warned; /* for intervals_load(), and false before */
};

/*
 * Adds those of the files that the options' range of time needs, and sets that range in the
 * folding. The start and end of the whole come out the same whatever the range. A recorder may be
 * writing and deleting the files, and one that is damaged is left out with a warning. It reorders
 * `files`.
 */
bool intervals_load(struct profile_sum *whole, struct interval_file *files, size_t count,
                    const struct read_options *options, struct error *err);
