/*
 * What a page needs of a profile, as a profile of its own: only the rows that samples reach, no
 * addresses, and one location for each frame, inlined or not. Function 1 is "[no stack]".
 */
#pragma once

#include "analysis/match.h"
#include "format/html/html.h"

struct profile *outline_new(const struct profile *profile, struct error *err);

/* The shown samples of both profiles, as events 0 and 1, without times. Functions that match are
 * one function: `matched`, which starts as zeros, gets its id for each row of `match`. */
struct profile *outline_of_diff(const struct html_diff *diff, const struct function_match *match,
                                function_id *matched, struct error *err);
