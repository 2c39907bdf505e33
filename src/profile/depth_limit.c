#include "profile/depth_limit.h"

#include "base/limits.h"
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

bool depth_limit_init(struct depth_limit *deep, const struct profile *profile)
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
        if (too_deep && !map_put(&deep->cut, stack))
            return false;
    }
    return true;
}

void depth_limit_fini(struct depth_limit *deep)
{
    map_fini(&deep->cut);
}

static stack_id cut_stack(struct profile *profile, stack_id stack)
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

void depth_limit_truncate(struct depth_limit *deep, struct profile *profile)
{
    struct samples *samples = &profile->samples;
    for (size_t row = 0; deep->cut.count && row < samples->rows && !profile->failure; row++) {
        struct map_entry *cut = map_find(&deep->cut, samples->stack[row]);
        if (!cut)
            continue;
        if (!cut->number)
            cut->number = cut_stack(profile, samples->stack[row]);
        samples->stack[row] = (stack_id)cut->number;
        samples->status[row].end = WALK_TRUNCATED;
    }
}
