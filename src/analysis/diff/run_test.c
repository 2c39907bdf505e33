#include "analysis/diff/run_test.h"

#include <math.h>

#include "analysis/diff/student.h"

/* What a noisy machine does not explain: the lowest new cost over the highest old one. */
#define GROSS_RATIO_OF_WHOLE 1.5
#define GROSS_RATIO_OF_ROW 2.0

/* The squared standard errors of a difference of means. */
struct variances {
    double of_runs, of_sampling;
    double of_counts; /* as of sampling, if timed costs too were samples */
    size_t degrees;   /* of freedom of the first; 0 if it is not known */
};

static double cost_in(const struct diff *diff, const struct measurement *cell)
{
    return diff->options.compared == DIFF_SELF ? cell->self : cell->total;
}

/* What the number of a run's samples, waits or spans says of a cost's variance. */
static double count_variance(const struct diff *diff, const struct diff_row *row, size_t run,
                             const struct measurement *cell)
{
    if (diff->options.key == DIFF_BY_SPAN)
        return cell->variance;
    struct run_noise noise = diff->table.noise.items[run];
    double per_unit = row->subject.is_sampled ? share_of(noise.variance, noise.sampled) : 0;
    return fabs(cost_in(diff, cell)) * per_unit;
}

/* Of that variance. Several runs show for themselves how much timed costs vary. */
static double sampled_part(const struct diff *diff, size_t run)
{
    struct run_noise noise = diff->table.noise.items[run];
    return diff_runs_are_several(diff->runs) ? share_of(noise.untimed_variance, noise.variance) : 1;
}

/* A run deviates by what its own speed does not explain. The sides' variances are pooled: they are
 * equal if nothing changed, and few runs have no degree of freedom to spare. */
static struct variances variances_of(const struct diff *diff, const struct diff_row *row,
                                     const struct measurement *cells, const double *speeds,
                                     double drift)
{
    const double *mean = diff_row_cost(diff, row);
    double runs[SIDE_COUNT] = {0}, squares = 0, sampling = 0, counts = 0;
    for (size_t run = 0; run < diff->runs->all.count; run++) {
        enum side side = diff->runs->all.items[run].side;
        double cost = cost_in(diff, &cells[run]);
        double scale = side == BEFORE ? drift : 1;
        if (!diff_is_measurement(diff, &cells[run]))
            continue;
        double variance = scale * scale * count_variance(diff, row, run, &cells[run]);
        runs[side]++;
        squares += pow(scale * (cost - (speeds ? speeds[run] : 1) * mean[side]), 2);
        counts += variance;
        sampling += variance * sampled_part(diff, run);
    }
    if (!runs[BEFORE] || !runs[AFTER])
        return (struct variances){.of_sampling = INFINITY, .of_counts = INFINITY};
    double spread = diff->is_running || !diff_runs_are_several(diff->runs) ? RUN_TO_RUN_SPREAD : 0;
    double unseen = pow(spread * drift * mean[BEFORE], 2);
    double all = runs[BEFORE] + runs[AFTER], of_means = 1 / runs[BEFORE] + 1 / runs[AFTER];
    return (struct variances){share_of(squares, all - 2) * of_means,
                              sampling / all * of_means + unseen, counts / all * of_means + unseen,
                              (size_t)all - 2};
}

static double p_value_of(double excess, double variance, size_t degrees)
{
    return variance > 0 ? student_tails(excess / sqrt(variance), degrees) : excess == 0;
}

/* The t-test misses even a doubling if there are three or four runs, or if one is an outlier. A
 * tail is left to it all the same, since a few stalls of the machine multiply that. */
static bool runs_lie_apart(const struct diff *diff, const struct diff_row *row,
                           const struct measurement *cells, const double *speeds, double drift)
{
    double highest_old = 0, lowest_new = INFINITY;
    for (size_t run = 0; run < diff->runs->all.count; run++) {
        double cost = cost_in(diff, &cells[run]) / (speeds ? speeds[run] : 1);
        if (diff->runs->all.items[run].side == BEFORE)
            highest_old = fmax(highest_old, drift * cost);
        else if (diff_is_measurement(diff, &cells[run]))
            lowest_new = fmin(lowest_new, cost);
    }
    double ratio = row == &diff->all ? GROSS_RATIO_OF_WHOLE : GROSS_RATIO_OF_ROW;
    return !row->subject.is_tail && lowest_new > ratio * highest_old;
}

/* The row may use `part` of the rate of false alarms. */
static void test_row(const struct diff *diff, struct diff_row *row, size_t index,
                     const double *speeds, double drift, double part)
{
    const struct measurement *cells = cost_table_row(&diff->table, index);
    const struct variances variances = variances_of(diff, row, cells, speeds, drift);
    double tails = fmax(p_value_of(row->excess, variances.of_runs, variances.degrees),
                        p_value_of(row->excess, variances.of_sampling, 0));
    double level = part * FALSE_ALARM_RATE;
    row->is_gross = p_value_of(row->excess, variances.of_counts, 0) < level &&
                    runs_lie_apart(diff, row, cells, speeds, drift);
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
        test_row(diff, row, i + 1, speeds, drift, share_of(weight_of(diff, row), weights));
    }
    test_row(diff, &diff->all, 0, NULL, 1, 1);
}
