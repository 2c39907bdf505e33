/* Markers: pseudo-frames that say something about a stack. They are ordinary locations, of the kind
 * CODE_MARKER, so every report and writer shows them with no code of its own. */
#pragma once

#include "profile/profile.h"

enum marker {
    MARKER_NONE,
    MARKER_TRUNCATED,   /* outermost */
    MARKER_BROKEN,      /* outermost */
    MARKER_NO_STACK,    /* in place of a stack */
    MARKER_NOT_SAMPLED, /* in place of a stack, for a cost that was counted and has no samples */
    MARKER_OVERHEAD,    /* in place of a stack, for what Cairn does on a target's thread */
    MARKER_BLOCKED,     /* innermost */
    MARKER_RUNNABLE,    /* innermost */
    MARKER_COUNT
};

static inline bool is_root_marker(enum marker marker)
{
    return marker == MARKER_TRUNCATED || marker == MARKER_BROKEN;
}

static inline bool is_state_marker(enum marker marker)
{
    return marker == MARKER_BLOCKED || marker == MARKER_RUNNABLE;
}

/* Such as "[truncated]". */
const char *marker_name(enum marker marker);
enum marker marker_from_name(const char *name, size_t length);

location_id profile_marker(struct profile *profile, enum marker marker);
enum marker profile_marker_at(const struct profile *profile, location_id location);

/* The stack of these locations, innermost first. It hangs under the marker that `end` calls for,
 * and ends in the one for `state`. One that passes LIMIT_FRAMES loses its outer frames, and `*end`
 * becomes WALK_TRUNCATED. Without any location it is "[no stack]". */
stack_id profile_build_stack(struct profile *profile, const location_id *locations, size_t count,
                             enum walk_end *end, enum thread_state state);

/* The two ends of the above, for a builder that interns the frames between them itself. */
stack_id profile_stack_root(struct profile *profile, enum walk_end end);
stack_id profile_stack_leaf(struct profile *profile, stack_id stack, enum thread_state state);

/* The frame of a function of which only the name is known. */
frame_id profile_plain_frame(struct profile *profile, module_id module, const char *name);

/* A stack of one pseudo-frame, such as a span's name. */
stack_id profile_named_stack(struct profile *profile, const char *name);
