/* The result of a comparison, which the tests of significance fill in. */
#pragma once

#include "analysis/diff/cost_table.h"
#include "analysis/diff/drift.h"

/* The chance that runs of one program have any row marked; and that their whole is. */
#define FALSE_ALARM_RATE 0.01
/* The part of itself by which a time may differ for reasons that neither runs nor samples show. */
#define RUN_TO_RUN_SPREAD 0.01

enum diff_cost { DIFF_SELF, DIFF_TOTAL };

/* All zeros is the default. */
struct diff_options {
    enum diff_key key;
    enum diff_cost compared;
    bool shares_only; /* the runs may differ in length, so only shares tell anything */
};

struct diff_row {
    struct diff_subject subject;
    double self[SIDE_COUNT], total[SIDE_COUNT]; /* the mean of a side's runs */
    /* The rest is about the cost that is compared. */
    double excess;  /* its change, less that which drift explains */
    double margin;  /* half the width of the excess's interval, if the diff has intervals */
    double p_value; /* already corrected for the number of tests */
    bool significant;
    bool is_gross; /* the new runs all lie far above the old, whatever the t-test says */
};

struct diff {
    struct diff_options options;
    const struct diff_runs *runs; /* borrowed */
    struct function_match match;
    struct cost_table table;
    VECTOR(struct diff_row) rows; /* what stands out most comes first */
    struct diff_row all;          /* the whole cost; its excess is all of its change */
    struct drift drift;
    bool is_running;    /* the cost is that of running, not of the heap, waits or spans alone */
    bool drifts;        /* otherwise no drift is allowed for */
    bool has_intervals; /* a row is then significant if its interval leaves out 0 */
    bool knows_noise;   /* there are several runs, or both say how many samples they hold */
};

/* Sets each row's excess under a drift, and puts the largest first, whatever its sign. */
void diff_order_rows(struct diff *diff, double drift);

/* The cost that is compared, by side. */
static inline const double *diff_row_cost(const struct diff *diff, const struct diff_row *row)
{
    return diff->options.compared == DIFF_SELF ? row->self : row->total;
}

/* A run without some function spent nothing in it; one without some span tells nothing of its
 * length. */
static inline bool diff_is_measurement(const struct diff *diff, const struct measurement *cell)
{
    return diff->options.key != DIFF_BY_SPAN || cell->self != 0;
}
