/* Each thread's cost, and how busy the cores were, for `info`. */
#pragma once

#include "profile/profile.h"
#include "query/cost.h"

struct thread_cost {
    thread_id thread;
    struct cost cost;
};

/* It is of the shown samples. */
struct thread_summary {
    VECTOR(struct thread_cost) threads; /* largest first; those with a cost or a known stack */
    int64_t running_weight, idle_weight;
    bool has_load; /* idle time is known as such, even if there was none */
};

/* `summary` starts as all zeros. */
bool thread_summary_init(struct thread_summary *summary, const struct profile *profile,
                         struct error *err);
void thread_summary_fini(struct thread_summary *summary);

/* The share of the running time that was not idle, from 0 to 1. */
static inline double thread_summary_load(const struct thread_summary *summary)
{
    return 1 -
           MIN(MAX(share_of((double)summary->idle_weight, (double)summary->running_weight), 0), 1);
}
