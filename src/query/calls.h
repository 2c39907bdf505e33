/* Who calls whom in the shown samples, and at what cost. */
#pragma once

#include "query/tally.h"

/* Fills an empty tally with a row for each call, largest first. Its `total` is of the samples that
 * hold the call, and it is `inlined` if it is so in all of them. */
bool calls_tally(struct tally *calls, const struct profile *profile, struct error *err);

static inline function_id call_caller(const struct tally_row *call)
{
    return (function_id)call->key.high;
}

static inline function_id call_callee(const struct tally_row *call)
{
    return (function_id)call->key.low;
}
