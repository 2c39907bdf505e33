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

/* The name of an event that has samples and is not shown; otherwise NULL. */
const char *overview_unshown_name(const struct profile *profile, const struct overview *overview,
                                  size_t id);

/* Spells "not shown: A, B (see --event)" into an empty buffer. False if there is none. */
bool overview_spell_unshown(const struct profile *profile, const struct overview *overview,
                            struct buffer *text);
