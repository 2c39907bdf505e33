/* What queries ask about a profile's stacks. */
#pragma once

#include "profile/profile.h"

/* The innermost location of a stack. */
static inline const struct location *stack_location(const struct profile *profile, stack_id stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

static inline function_id stack_function(const struct profile *profile, stack_id stack)
{
    return profile_location_function(profile, profile->stacks.items[stack].location);
}

/* One step of a stack with its inlined frames spelled out. */
struct stack_step {
    location_id location;
    frame_id frame;
};

/* All zeros is empty; reuse one for many stacks. */
struct stack_steps {
    VECTOR(struct stack_step) rows; /* innermost first */
};

/* Replaces what `steps` held. False when memory runs out. */
bool stack_steps_read(struct stack_steps *steps, const struct profile *profile, stack_id stack);
void stack_steps_fini(struct stack_steps *steps);

/* For each stack, whether it holds one of the functions, which are marked by id. The caller frees
 * the answer; NULL when memory runs out. */
bool *stacks_holding(const struct profile *profile, const bool *functions);
