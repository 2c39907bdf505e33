/* What `cairn info` knows of a profile, and the two ways of showing it. */
#pragma once

#include "io/output.h"
#include "profile/quality.h"
#include "profile/thread_states.h"

struct event_totals {
    uint64_t samples;
    int64_t weight;
};

struct info {
    const struct profile *profile;
    struct output *out;
    struct quality quality;
    struct event_totals *events; /* by id */
    struct state_times times;
    uint64_t most_rows; /* in each table of the text */
};

void info_print_json(const struct info *info);

/* Puts the modules in another order. */
bool info_print_text(struct info *info, struct error *err);
