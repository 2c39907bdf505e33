#include "query/stacks.h"

bool stack_steps_read(struct stack_steps *steps, const struct profile *profile, stack_id stack)
{
    steps->rows.count = 0;
    for (; stack; stack = profile->stacks.items[stack].caller) {
        location_id location = profile->stacks.items[stack].location;
        frame_id frame = profile->locations.items[location].frame;
        for (; frame; frame = profile->frames.items[frame].outer)
            if (!vector_push(&steps->rows, (struct stack_step){location, frame}))
                return false;
    }
    return true;
}

void stack_steps_fini(struct stack_steps *steps)
{
    vector_fini(&steps->rows);
}

bool *stacks_holding(const struct profile *profile, const bool *functions)
{
    bool *holds = array_new(profile->stacks.count, sizeof *holds);
    for (stack_id id = 1; holds && id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        holds[id] = holds[node.caller];
        frame_id frame = profile->locations.items[node.location].frame;
        for (; frame && !holds[id]; frame = profile->frames.items[frame].outer)
            holds[id] = functions[profile->frames.items[frame].function];
    }
    return holds;
}
