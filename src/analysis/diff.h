/* What changed between two profiles, and whether it is more than sampling noise: docs/diff.md. */
#pragma once

#include "analysis/match.h"

/* Costs are in the events' unit, since the two profiles may scale their weights differently. */
struct diff_row {
    uint32_t match; /* a row of the diff's `match` */
    bool in_kernel;
    double self[SIDE_COUNT], total[SIDE_COUNT];
    /* The rest is about the cost that is compared. */
    double excess;  /* its change, less that which `drift` explains */
    double p_value; /* of its change in share, already multiplied by the number of tests */
    bool significant;
};

struct diff {
    struct function_match match;
    VECTOR(struct diff_row) rows; /* largest excess first, whatever its sign */
    double whole[SIDE_COUNT];
    double drift; /* the typical function's new cost over its old */
    double whole_p_value;
    bool whole_significant;
};

enum diff_cost { DIFF_SELF, DIFF_TOTAL };

/* `diff` starts as all zeros. Profiles of different units are refused. */
bool diff_init(struct diff *diff, const struct profile *before, const struct profile *after,
               enum diff_cost compared, struct error *err);
void diff_fini(struct diff *diff);
