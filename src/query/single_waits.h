/* Each wait as a whole, with its object and what ended it. A long one is recorded in pieces, and
 * its waker in a row of its own. */
#pragma once

#include "base/numbers.h"
#include "profile/profile.h"

#define NO_ROW UINT32_MAX

struct single_wait {
    int64_t start_ns, duration_ns;
    int64_t weight; /* more than the duration if it stands for others that were not sampled */
    thread_id thread;
    stack_id stack;
    string_id object, woken_by;
    uint32_t wakeup_row; /* or NO_ROW */
    uint8_t state;       /* enum thread_state */
};

struct single_waits {
    VECTOR(struct single_wait) rows; /* by thread, and then by time */
};

/* `waits` starts as all zeros. False when memory runs out. */
bool single_waits_init(struct single_waits *waits, const struct profile *profile);
void single_waits_fini(struct single_waits *waits);

/* The thread's wait that goes on at a time; or NULL. */
const struct single_wait *single_waits_at(const struct single_waits *waits, thread_id thread,
                                          int64_t time_ns);

static inline int64_t single_wait_end_ns(const struct single_wait *wait)
{
    return add_saturating(wait->start_ns, wait->duration_ns);
}
