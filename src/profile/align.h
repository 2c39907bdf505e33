/* Brings the times of two profiles onto one axis, by the wall clock. */
#pragma once

#include "base/numbers.h"
#include "profile/profile.h"

/* Moves a time for which 0 means "not known". */
static inline void shift_known(int64_t *time_ns, int64_t shift_ns)
{
    if (*time_ns)
        *time_ns = add_saturating(*time_ns, shift_ns);
}

/*
 * Widens `into` to cover `from`, and gives what is to be added to the times of `from`.
 *
 * Moving the start of `into` changes all its times, so it moves further than it must: `*lead_ns`,
 * at first 0, is how far it stands before the true start.
 */
int64_t align_times(struct profile *into, int64_t *lead_ns, const struct profile *from);

/* Moves the start back to the true one. */
void align_drop_lead(struct profile *profile, int64_t *lead_ns);
