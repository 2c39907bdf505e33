/* The cost of each thing that is compared, in each run. Costs are in the events' unit, since runs
 * may scale their weights differently. */
#pragma once

#include "analysis/diff/match_functions.h"
#include "base/map.h"

/* What a row is. Under DIFF_BY_SPAN its cost is the length of a span: the mean, or the tail. */
enum diff_key {
    DIFF_BY_FUNCTION,
    DIFF_BY_MODULE,
    DIFF_BY_LINE,
    DIFF_BY_ROOT,
    DIFF_BY_SITE,
    DIFF_BY_WAIT,
    DIFF_BY_SPAN,
};

/* A row, as the last run that has it knows it. Text lives as long as the runs and the table do. */
struct diff_subject {
    uint32_t match;   /* its function's row in the match; 0 if it lies in no one function */
    const char *name; /* of that function, or else of the row */
    const char *module;
    const char *file; /* "" if it is not known */
    uint32_t line;    /* 0 unless the row is a line */
    bool is_tail;     /* the row is a span's 99th percentile */
    bool in_kernel;
    bool is_sampled; /* otherwise all its cost was counted exactly */
};

struct measurement {
    double self, total;
    double variance; /* only of a span's mean length */
};

/*
 * The sampling noise of a run's whole cost. A weight of W varies as one made of W * `sampled` /
 * `variance` equal samples would (Kish's effective sample size), so that a few heavy samples do not
 * pass for many.
 */
struct run_noise {
    double sampled, variance;
    /* Spans and long waits are timed, not sampled. They count as samples in `variance`, since with
     * few runs their number is all that tells how much they might vary. */
    double untimed_variance;
};

/* Row 0 is the whole. */
struct cost_table {
    const struct diff_runs *runs;
    const struct function_match *match;
    VECTOR(struct diff_subject) subjects;
    VECTOR(struct measurement) cells; /* by row, and then by run */
    VECTOR(struct run_noise) noise;   /* by run */
    struct map row_of_key;
    struct string_pool names;
    bool failed; /* memory ran out */
};

/* `table` starts as all zeros, but for `runs` and `match`. */
bool cost_table_init(struct cost_table *table, enum diff_key key, struct error *err);
void cost_table_fini(struct cost_table *table);

/* By run. */
static inline struct measurement *cost_table_row(const struct cost_table *table, size_t row)
{
    return &table->cells.items[row * table->runs->all.count];
}

static inline const char *diff_subject_suffix(const struct diff_subject *subject)
{
    return subject->is_tail ? " (99th percentile)" : "";
}

/* Appends its name and suffix, or for a line "FILE:LINE". */
void diff_subject_spell(const struct diff_subject *subject, struct buffer *to);
