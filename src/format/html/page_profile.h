/*
 * The page profile: what the viewer needs of a profile, as a profile of its own. It has only the
 * rows that samples reach, so what a selection left out never travels; one location for each
 * frame, inlined or not; and only text in its labels. Function 1 is "[no stack]".
 */
#pragma once

#include "analysis/diff/match_functions.h"

/* From the ids of a profile to those of its page profile; 0 for a row that no sample reaches. */
struct page_profile_ids {
    function_id *functions;
    thread_id *threads;
};

void page_profile_ids_fini(struct page_profile_ids *ids);

/* Only the functions that `addressed` marks, if it is not NULL, have a location for each address.
 * `ids` starts as all zeros. */
struct profile *page_profile_new(const struct profile *profile, const bool *addressed,
                                 struct page_profile_ids *ids, struct error *err);

/* The shown samples of all old and all new runs, as events 0 and 1, without times. Functions that
 * match are one function: `matched`, which starts as zeros, gets its id for each row of `match`. */
struct profile *page_profile_of_diff(const struct diff_runs *runs,
                                     const struct function_match *match, function_id *matched,
                                     struct error *err);
