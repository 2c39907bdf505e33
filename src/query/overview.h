/* The totals that head a report. */
#pragma once

#include "profile/thread_states.h"
#include "query/cost.h"

/* All but `by_event` is of the shown samples. */
struct overview {
    struct cost whole;
    struct cost cut; /* with truncated or broken stacks */
    struct state_times times;
    struct cost *by_event;
};

/* `overview` starts as all zeros. */
bool overview_init(struct overview *overview, const struct profile *profile, struct error *err);
void overview_fini(struct overview *overview);
