/* Off-CPU time by the place that waited. */
#pragma once

#include "analysis/offcpu/wait_place.h"
#include "query/cost.h"

struct wait_site {
    struct wait_place_key place;
    struct cost blocked, runnable;
};

struct wait_sites {
    VECTOR(struct wait_site) rows; /* longest first */
    struct place_forks forks;
};

/* Of the shown samples. `sites` starts as all zeros. */
bool wait_sites_init(struct wait_sites *sites, const struct profile *profile, struct error *err);
void wait_sites_fini(struct wait_sites *sites);

static inline struct cost wait_site_cost(const struct wait_site *site)
{
    struct cost cost = site->blocked;
    cost_add(&cost, site->runnable);
    return cost;
}
