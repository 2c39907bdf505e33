/* Holds to LIMIT_FRAMES a profile whose stacks came as a table, and not sample by sample. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/* All zeros is none. */
struct deep_stacks {
    struct map cut; /* from each sampled stack that is too deep to its cut form, once that exists */
};

/* False when memory runs out. */
bool deep_stacks_init(struct deep_stacks *deep, const struct profile *profile);
void deep_stacks_fini(struct deep_stacks *deep);

/* Their samples keep the innermost frames, as WALK_TRUNCATED. Failure sticks in the profile. */
void deep_stacks_truncate(struct deep_stacks *deep, struct profile *profile);
