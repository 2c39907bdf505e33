/* Enforces LIMIT_FRAMES on a profile whose stacks were read as a table, and not built sample by
 * sample. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/* All zeros is none. */
struct depth_limit {
    struct map cut; /* from each sampled stack that is too deep to its cut form, once that exists */
};

/* False when memory runs out. */
bool depth_limit_init(struct depth_limit *deep, const struct profile *profile);
void depth_limit_fini(struct depth_limit *deep);

/* Their samples keep the innermost frames, as WALK_TRUNCATED. Failure sticks in the profile. */
void depth_limit_truncate(struct depth_limit *deep, struct profile *profile);
