/* How threads' time divides into running and the two kinds of waiting. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct state_times {
    int64_t ns[STATE_COUNT + 1]; /* the last is for the states that this version does not know */
};

/* Samples of an event that is not a time add nothing. */
void state_times_add(struct state_times *times, const struct profile *profile, event_id id,
                     enum thread_state state, int64_t weight);

static inline bool state_times_have_waits(const struct state_times *times)
{
    return times->ns[STATE_BLOCKED] || times->ns[STATE_RUNNABLE] || times->ns[STATE_COUNT];
}

/* Appends such as "1.20 s running, 310 ms waiting for a CPU, 8.05 s blocked". */
void state_times_describe(const struct state_times *times, struct buffer *text);
