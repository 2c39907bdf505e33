/* A time range within a recording, as --from and --to spell it. */
#pragma once

#include "profile/detail.h"
#include "profile/profile.h"

/* Times since the profile's start, which may be negative. */
struct time_range {
    int64_t from_ns, to_ns;
};

/*
 * Each text is a time since the start ("1.5s"), an ISO 8601 date with or without a time, a time of
 * day, "now", a time before now ("10m ago"), or NULL for no limit. Without a zone it is local time.
 * Of several days a time of day means the last, but in `to` the first after `from`.
 */
bool time_range_parse(const struct profile *profile, const char *from, const char *to,
                      struct time_range *range, struct error *err);

/* The same range by the wall clock, and back. */
struct wall_range time_range_on_wall(const struct profile *profile, struct time_range range);
struct time_range time_range_from_wall(const struct profile *profile, struct wall_range range);

struct time_extent {
    char text[96];
};

/* "7.35 s from 2025-03-01T14:30:00+0100", in local time, or only the length. */
struct time_extent time_extent_of(const struct profile *profile);
