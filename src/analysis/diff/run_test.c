#include "analysis/diff/run_test.h"

#include <math.h>

#include "analysis/diff/student.h"

/* The squared standard errors of a difference of means. */
struct variances {
    double of_runs, of_sampling;
    size_t degrees; /* of freedom of the first; 0 if it is not known */
};

static double sampling_variance(const struct diff *diff, const struct diff_row *row, size_t run,
                                double cost, const struct measurement *cell)
{
    if (diff->options.key == DIFF_BY_SPAN)
        return diff_runs_are_several(diff->runs) ? 0 : cell->variance;
    struct run_noise noise = diff->table.noise.items[run];
    return row->subject.is_sampled ? fabs(cost) * share_of(noise.variance, noise.sampled) : 0;
}

/* A run deviates by what its own speed does not explain. The sides' variances are pooled: they are
 * equal if nothing changed, and few runs have no degree of freedom to spare. */
static struct variances variances_of(const struct diff *diff, const struct diff_row *row,
                                     const struct measurement *cells, const double *speeds,
                                     double drift)
{
    const double *mean = diff_row_cost(diff, row);
    double runs[SIDE_COUNT] = {0}, sampling[SIDE_COUNT] = {0}, squares = 0;
    for (size_t run = 0; run < diff->runs->all.count; run++) {
        enum side side = diff->runs->all.items[run].side;
        double cost = diff->options.compared == DIFF_SELF ? cells[run].self : cells[run].total;
        double scale = side == BEFORE ? drift : 1;
        if (!diff_is_measurement(diff, &cells[run]))
            continue;
        runs[side]++;
        squares += pow(scale * (cost - (speeds ? speeds[run] : 1) * mean[side]), 2);
        sampling[side] += scale * scale * sampling_variance(diff, row, run, cost, &cells[run]);
    }
    if (!runs[BEFORE] || !runs[AFTER])
        return (struct variances){.of_sampling = INFINITY};
    double spread = diff->is_running || !diff_runs_are_several(diff->runs) ? RUN_TO_RUN_SPREAD : 0;
    double degrees = runs[BEFORE] + runs[AFTER] - 2;
    return (struct variances){share_of(squares, degrees) * (1 / runs[BEFORE] + 1 / runs[AFTER]),
                              sampling[BEFORE] / pow(runs[BEFORE], 2) +
                                  sampling[AFTER] / pow(runs[AFTER], 2) +
                                  pow(spread * drift * mean[BEFORE], 2),
                              (size_t)degrees};
}

static double tails_of(double excess, double variance, size_t degrees)
{
    return variance > 0 ? student_tails(excess / sqrt(variance), degrees) : excess == 0;
}

/* The row may use `part` of the rate of false alarms. */
static void test_row(struct diff_row *row, struct variances variances, double part)
{
    double tails = fmax(tails_of(row->excess, variances.of_runs, variances.degrees),
                        tails_of(row->excess, variances.of_sampling, 0));
    double level = part * FALSE_ALARM_RATE;
    row->margin = fmax(student_critical(level, variances.degrees) * sqrt(variances.of_runs),
                       student_critical(level, 0) * sqrt(variances.of_sampling));
    row->p_value = part > 0 ? fmin(tails / part, 1) : 1;
    row->significant = row->p_value < FALSE_ALARM_RATE;
}

/* A weighted Bonferroni correction: the rows divide the rate of false alarms by their costs, so a
 * thousand tiny functions do not hide a change in a large one. Spans divide it equally. */
static double weight_of(const struct diff *diff, const struct diff_row *row)
{
    const double *cost = diff_row_cost(diff, row);
    const size_t *runs = diff->runs->count;
    if (diff->options.key == DIFF_BY_SPAN)
        return 1;
    return diff->drift.typical * fabs(cost[BEFORE]) * (double)runs[BEFORE] +
           fabs(cost[AFTER]) * (double)runs[AFTER];
}

void run_test(struct diff *diff, const double *speeds)
{
    double drift = diff->drift.typical, weights = 0;
    for (size_t i = 0; i < diff->rows.count; i++)
        weights += weight_of(diff, &diff->rows.items[i]);
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        const double *cost = diff_row_cost(diff, row);
        row->excess = cost[AFTER] - drift * cost[BEFORE];
        test_row(row, variances_of(diff, row, cost_table_row(&diff->table, i + 1), speeds, drift),
                 share_of(weight_of(diff, row), weights));
    }
    test_row(&diff->all, variances_of(diff, &diff->all, cost_table_row(&diff->table, 0), NULL, 1),
             1);
}
