/* Answers, from the history of a heap, what was live in a range of time: see profile/heap_events.h.
 */
#pragma once

#include "query/filter/time_range.h"

struct heap_query {
    struct time_range range;
    const bool *processes; /* by id, those whose heaps count; NULL for all */
    bool keeps_history;    /* for a reader that will choose ranges of its own */
};

/*
 * Leaves, of the inuse events, what was allocated in the range and not freed by its end. Adds what
 * was live when the heaps were largest in the range, as peak_space, and fills `heap_sizes`. The end
 * of a process frees nothing, but its heap no longer counts towards the size.
 *
 * A profile without a history stays as it is. False when memory runs out.
 */
bool heap_history_resolve(struct profile *profile, const struct heap_query *query);
