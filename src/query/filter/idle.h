/* What --no-idle leaves out: idle cores, threads that hardly ran, and others' waits for work. */
#pragma once

#include "base/map.h"
#include "profile/thread_states.h"

/* All zeros finds nothing idle. */
struct idleness {
    const struct profile *profile;
    struct state_times *times; /* by thread */
    int64_t *woken_ns;         /* by thread: the waits of others that it ended */
    event_id wakeups;
    struct idle_path *paths; /* by stack */
    struct map blocked_ns;   /* by thread and path to a call that may await work */
};

/* Judges each thread by all of its samples. False when memory runs out. */
bool idleness_init(struct idleness *idleness, const struct profile *profile);
void idleness_fini(struct idleness *idleness);

/* Whether the row is of an idle core, or its thread ran for less than a hundredth of the time that
 * it was blocked, and no other waited for it; or the row is blocked in such a call, at a place
 * where its thread spent more than half of its time. */
bool idleness_covers(const struct idleness *idleness, const struct samples *samples, size_t row);
