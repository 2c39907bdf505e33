/* A moment of a recording, as --from and --to spell it. */
#pragma once

#include "profile/profile.h"

/* Takes a time since the start ("1.5s"), an ISO 8601 date with or without a time, or a time of day.
 * Without a zone it is local time. Gives the time since the profile's start, which may be negative.
 */
bool moment_parse(const struct profile *profile, const char *text, int64_t *time_ns,
                  struct error *err);
