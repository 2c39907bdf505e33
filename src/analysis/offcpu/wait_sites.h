/* Off-CPU time by the function that waited: the innermost one outside the kernel and the standard
 * library. */
#pragma once

#include "query/cost.h"
#include "query/stacks.h"

struct wait_site {
    function_id function; /* 0 if the stack has no other code */
    function_id call;     /* what it called in that library; or 0 */
    struct cost blocked, runnable;
};

struct wait_sites {
    VECTOR(struct wait_site) rows; /* longest first */
};

/* Of the shown samples. `sites` starts as all zeros. */
bool wait_sites_init(struct wait_sites *sites, const struct profile *profile, struct error *err);
void wait_sites_fini(struct wait_sites *sites);

/* The step of the function that waited; 0, the innermost, if the stack is no wait or has none. */
size_t wait_site_step(const struct profile *profile, const struct stack_steps *steps);

static inline struct cost wait_site_cost(const struct wait_site *site)
{
    struct cost cost = site->blocked;
    cost_add(&cost, site->runnable);
    return cost;
}
