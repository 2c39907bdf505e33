/* Why the walk of a stack ended: the unwinder says it, and the profile keeps it. */
#pragma once

/* Stored in .cairn files, and open: see profile/profile.h. */
enum walk_end {
    WALK_UNKNOWN = 0,     /* a bare program counter, or a format that does not say */
    WALK_COMPLETE = 1,    /* at the entry of the program, its loader, a thread or a fiber */
    WALK_TRUNCATED = 2,   /* the copy or the depth limit ran out */
    WALK_BROKEN = 3,      /* no rule, or no progress */
    WALK_KERNEL_ONLY = 4, /* there was no user context */
    WALK_END_COUNT
};

static inline enum walk_end walk_end_if_known(enum walk_end end)
{
    return end < WALK_END_COUNT ? end : WALK_UNKNOWN;
}

/* As in `info --json`. */
static inline const char *walk_end_name(enum walk_end end)
{
    static const char *const NAMES[WALK_END_COUNT] = {"unknown", "complete", "truncated", "broken",
                                                      "kernel_only"};
    return NAMES[walk_end_if_known(end)];
}
