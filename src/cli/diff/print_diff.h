/* A diff as a table for a terminal, as Markdown for a pull request, or as JSON. */
#pragma once

#include "analysis/diff/gate.h"
#include "cli/print_costs.h"

/* By enum diff_key, as --by takes them. NULL-terminated. */
extern const char *const DIFF_KEY_NAMES[];

struct diff_answer {
    const struct diff *diff;
    uint64_t limit;
    double fail_above;
    struct gate_verdict *verdict; /* NULL without a gate */
};

void print_diff_text(struct output *out, const struct diff_answer *answer);
void print_diff_markdown(struct output *out, const struct diff_answer *answer);
void print_diff_json(struct output *out, const struct diff_answer *answer);
