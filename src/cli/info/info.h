/* What `cairn info` knows of a profile, and the two ways of showing it. */
#pragma once

#include "analysis/thread_summary.h"
#include "io/output.h"
#include "query/overview.h"
#include "query/stack_quality.h"

struct info {
    const struct profile *profile;
    struct output *out;
    struct quality quality;
    struct overview overview;
    struct thread_summary summary;
    uint64_t most_rows; /* in each table of the text */
};

void info_print_json(const struct info *info);

/* Puts the modules in another order. */
bool info_print_text(struct info *info, struct error *err);
