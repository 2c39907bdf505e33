/* Enforces LIMIT_FRAMES on a profile whose stacks were read as a table, and not built sample by
 * sample. */
#pragma once

#include "profile/profile.h"

/* Samples of too deep a stack keep its innermost frames, as WALK_TRUNCATED. Each such stack can add
 * LIMIT_FRAMES nodes: false if that is too many. Any other failure sticks in the profile. */
bool profile_limit_depth(struct profile *profile, uint64_t most_new_nodes);
