#include "profile/depth_limit.h"

#include "base/limits.h"
#include "base/map.h"
#include "profile/pseudo_frames.h"

static enum marker innermost_marker(const struct profile *profile, stack_id stack)
{
    return profile_marker_at(profile, profile->stacks.items[stack].location);
}

/* An innermost marker, such as "[blocked]", does not count as a frame. */
static size_t most_nodes(const struct profile *profile, stack_id stack)
{
    return LIMIT_FRAMES + (innermost_marker(profile, stack) != MARKER_NONE);
}

/* Nor does an outermost marker, or the process that folded stacks have above it. */
static void measure_depths(const struct profile *profile, uint32_t *depths)
{
    const struct stack_node *nodes = profile->stacks.items;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        stack_id caller = nodes[id].caller;
        bool is_root = !nodes[caller].caller && is_root_marker(innermost_marker(profile, id));
        depths[id] = is_root ? 0 : depths[caller] + 1;
    }
}

/* Puts the sampled stacks that are too deep in `deep`. False when memory runs out. */
static bool find_deep(struct map *deep, const struct profile *profile)
{
    if (profile->stacks.count <= LIMIT_FRAMES)
        return true;
    AUTO_FREE uint32_t *depths = array_new(profile->stacks.count, sizeof *depths);
    if (!depths)
        return false;
    measure_depths(profile, depths);
    for (size_t row = 0; row < profile->samples.rows; row++) {
        stack_id stack = profile->samples.stack[row];
        bool too_deep = depths[stack] > LIMIT_FRAMES && depths[stack] > most_nodes(profile, stack);
        if (too_deep && !map_put(deep, stack))
            return false;
    }
    return true;
}

static stack_id truncate_stack(struct profile *profile, stack_id stack)
{
    size_t count = most_nodes(profile, stack);
    AUTO_FREE location_id *locations = array_new(count, sizeof *locations);
    if (!locations) {
        profile->failure = PROFILE_NO_MEMORY;
        return 0;
    }
    for (size_t i = 0; i < count; i++, stack = profile->stacks.items[stack].caller)
        locations[i] = profile->stacks.items[stack].location;
    stack = profile_stack_root(profile, WALK_TRUNCATED);
    while (count)
        stack = profile_intern_stack(profile, stack, locations[--count]);
    return stack;
}

bool profile_limit_depth(struct profile *profile, uint64_t most_new_nodes)
{
    SCOPED(map) deep = {0}; /* to the truncated stack, once that exists */
    if (!find_deep(&deep, profile))
        profile->failure = PROFILE_NO_MEMORY;
    if (deep.count * LIMIT_FRAMES > most_new_nodes)
        return false;
    struct samples *samples = &profile->samples;
    for (size_t row = 0; deep.count && row < samples->rows && !profile->failure; row++) {
        struct map_entry *truncated = map_find(&deep, samples->stack[row]);
        if (!truncated)
            continue;
        if (!truncated->number)
            truncated->number = truncate_stack(profile, samples->stack[row]);
        samples->stack[row] = (stack_id)truncated->number;
        samples->status[row].end = WALK_TRUNCATED;
    }
    return true;
}
