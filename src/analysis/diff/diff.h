/* What changed between two profiles, and whether it is more than sampling noise: docs/diff.md. */
#pragma once

#include "analysis/diff/match_functions.h"

/* Costs are in the events' unit, since the two profiles may scale their weights differently. */
struct diff_row {
    uint32_t match; /* a row of the diff's `match` */
    bool in_kernel;
    bool is_sampled; /* otherwise all its cost was counted exactly */
    double self[SIDE_COUNT], total[SIDE_COUNT];
    /* The rest is about the cost that is compared. */
    double excess;  /* its change, less that which `drift` explains */
    double p_value; /* of its change in share, already multiplied by the number of tests */
    bool significant;
};

enum diff_cost { DIFF_SELF, DIFF_TOTAL };

struct diff {
    enum diff_cost compared;
    struct function_match match;
    VECTOR(struct diff_row) rows; /* largest excess first, whatever its sign */
    double whole[SIDE_COUNT];
    double drift;                   /* the typical function's new cost over its old */
    double least_drift, most_drift; /* what it may be, to judge by shares alone */
    bool knows_noise;               /* both profiles say how many samples they hold */
    double whole_p_value;
    bool whole_significant;
};

/* Shows the old profile's default event in both, or else the new one's, unless a selection chose
 * the events. Fails if they cannot be compared. `names` are those of the profiles, by side. */
bool diff_show_like_events(struct profile *before, struct profile *after, bool are_chosen,
                           const char *const *names, struct error *err);

/* `diff` starts as all zeros. The shown events of the two profiles have one unit. */
bool diff_init(struct diff *diff, const struct profile *before, const struct profile *after,
               enum diff_cost compared, struct error *err);
void diff_fini(struct diff *diff);

/* The cost that is compared, by side. */
static inline const double *diff_row_cost(const struct diff *diff, const struct diff_row *row)
{
    return diff->compared == DIFF_SELF ? row->self : row->total;
}

static inline const char *diff_row_name(const struct diff *diff, const struct diff_row *row)
{
    return string_pool_text(&diff->match.names, diff->match.rows.items[row->match].name);
}
