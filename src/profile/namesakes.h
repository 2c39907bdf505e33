/* Makes one thread, without ids, of all that agree in their own name and their process's. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/* All zeros knows none. */
struct namesakes {
    VECTOR(thread_id) joined;      /* by thread; 0 until it is met */
    struct map processes, threads; /* by their names */
};

void namesakes_fini(struct namesakes *namesakes);

/* The thread that stands for this one, which is added if it is new. Failures stick in the profile.
 */
thread_id namesakes_join(struct namesakes *namesakes, struct profile *profile, thread_id id);
