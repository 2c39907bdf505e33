#include "profile/pseudo_frames.h"

#include <string.h>

#include "base/limits.h"

static const char *const NAMES[MARKER_COUNT] = {
    [MARKER_NONE] = "",
    [MARKER_TRUNCATED] = "[truncated]",
    [MARKER_BROKEN] = "[broken]",
    [MARKER_NO_STACK] = "[no stack]",
    [MARKER_NOT_SAMPLED] = "[not sampled]",
    [MARKER_OVERHEAD] = "[profiler overhead]",
    [MARKER_BLOCKED] = "[blocked]",
    [MARKER_RUNNABLE] = "[waiting for CPU]",
};

const char *marker_name(enum marker marker)
{
    return NAMES[marker];
}

enum marker marker_from_name(const char *name, size_t length)
{
    if (!length || *name != '[')
        return MARKER_NONE;
    for (size_t i = 1; i < MARKER_COUNT; i++)
        if (strlen(NAMES[i]) == length && memcmp(NAMES[i], name, length) == 0)
            return (enum marker)i;
    return MARKER_NONE;
}

frame_id profile_plain_frame(struct profile *profile, module_id module, const char *name)
{
    struct function function = {.full_name = profile_intern_string(profile, name),
                                .module = module};
    return profile_intern_frame(
        profile, (struct frame){.function = profile_intern_function(profile, function)});
}

location_id profile_marker(struct profile *profile, enum marker marker)
{
    struct location location = {.kind = CODE_MARKER,
                                .frame = profile_plain_frame(profile, 0, NAMES[marker])};
    return profile_intern_named_location(profile, location);
}

enum marker profile_marker_at(const struct profile *profile, location_id location)
{
    if (profile->locations.items[location].kind != CODE_MARKER)
        return MARKER_NONE;
    const char *name = profile_function_name(profile, profile_location_function(profile, location));
    return marker_from_name(name, strlen(name));
}

static stack_id push_marker(struct profile *profile, stack_id stack, enum marker marker)
{
    return profile_intern_stack(profile, stack, profile_marker(profile, marker));
}

stack_id profile_stack_root(struct profile *profile, enum walk_end end)
{
    if (end != WALK_TRUNCATED && end != WALK_BROKEN)
        return 0;
    return push_marker(profile, 0, end == WALK_BROKEN ? MARKER_BROKEN : MARKER_TRUNCATED);
}

stack_id profile_stack_leaf(struct profile *profile, stack_id stack, enum thread_state state)
{
    if (!stack)
        stack = push_marker(profile, 0, MARKER_NO_STACK);
    if (state != STATE_BLOCKED && state != STATE_RUNNABLE)
        return stack;
    return push_marker(profile, stack, state == STATE_BLOCKED ? MARKER_BLOCKED : MARKER_RUNNABLE);
}

stack_id profile_build_stack(struct profile *profile, const location_id *locations, size_t count,
                             enum walk_end *end, enum thread_state state)
{
    if (count > LIMIT_FRAMES) {
        count = LIMIT_FRAMES;
        *end = WALK_TRUNCATED;
    }
    stack_id stack = profile_stack_root(profile, *end);
    while (count)
        stack = profile_intern_stack(profile, stack, locations[--count]);
    return profile_stack_leaf(profile, stack, state);
}

stack_id profile_named_stack(struct profile *profile, const char *name)
{
    const struct location named = {.frame = profile_plain_frame(profile, 0, name),
                                   .kind = CODE_MARKER};
    return profile_intern_stack(profile, 0, profile_intern_named_location(profile, named));
}
