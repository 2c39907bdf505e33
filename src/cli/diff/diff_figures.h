/* The figures of a diff that all its forms share, and their spelling for people. */
#pragma once

#include "analysis/diff/diff.h"
#include "cli/print_costs.h"

/* The sum of a side's runs. */
struct side_totals {
    uint64_t samples, cut, lost;
};

/* When memory runs out, `out` fails. */
struct side_totals side_totals_of(const struct diff *diff, enum side side, struct output *out);

static inline double diff_row_share(const struct diff *diff, const struct diff_row *row,
                                    enum side side)
{
    return share_of(diff_row_cost(diff, row)[side], diff->all.self[side]);
}

/* Such as "165 ms a run; 8,250 samples in 5 runs". */
void diff_print_side(struct output *out, const struct diff *diff, enum side side);
/* Such as "+500 ms (+10.0%), beyond sampling noise". */
void diff_print_whole(struct output *out, const struct diff *diff);
/* The lines that say what the marks and the figures mean. */
void diff_print_legend(struct output *out, const struct diff *diff, const char *mark);

/* A table of the first rows that have a cost, and with `all_marked` every marked row too. */
struct diff_listing {
    struct table_column columns[8];
    struct table table; /* its ALIGN_SHRINK column has the names */
    size_t listed, rows;
};

/* `listing` starts as all zeros, and does not move. Failures stick in the table. */
void diff_listing_init(struct diff_listing *listing, const struct diff *diff, size_t limit,
                       bool all_marked);
void diff_listing_fini(struct diff_listing *listing);
