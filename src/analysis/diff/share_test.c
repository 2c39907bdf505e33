#include "analysis/diff/share_test.h"

#include <math.h>

/* How much a kernel function's share moves from run to run, as a part of the whole: interrupts and
 * switches follow the machine's load. */
#define KERNEL_SPREAD 0.003
/* With fewer samples in both profiles together, no change could be marked; so none is tested. */
#define LEAST_SAMPLES_FOR_TEST 10
/* Stands for a cost that has no sampling noise. */
#define ENDLESS_SAMPLES 1e12
/* Where noise is unknown, a smaller excess than this part of the whole gets no mark. */
#define LEAST_UNTESTED_EXCESS 0.001

struct comparison {
    struct diff *diff;
    const struct run_noise *noise; /* by side */
    double samples_per_unit[SIDE_COUNT];
};

static double deviance(double observed, double expected)
{
    return observed > 0 ? 2 * observed * log(observed / expected) : 0;
}

/* Two-sided, for `part[side]` of `all[side]` samples: a G-test with Yates's correction. The share
 * of a part that was counted exactly varies only through the samples of the rest. */
static double p_of_shares(const double *part, const double *all, bool is_sampled,
                          double load_spread)
{
    double share = share_of(part[BEFORE] + part[AFTER], all[BEFORE] + all[AFTER]);
    double gap = fabs(part[AFTER] - share * all[AFTER]) - (is_sampled ? 0.5 : 0);
    if (!(share > 0 && share < 1 && gap > 0 && all[BEFORE] > 0 && all[AFTER] > 0))
        return 1;
    double statistic = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double expected = share * all[side];
        double observed = expected + copysign(gap, part[side] - expected);
        statistic +=
            deviance(observed, expected) + deviance(all[side] - observed, all[side] - expected);
    }
    double samples = all[BEFORE] * all[AFTER] / (all[BEFORE] + all[AFTER]);
    double sampling = share * (1 - share) / samples;
    double spread = RUN_TO_RUN_SPREAD * share * (1 - share) + load_spread;
    statistic *= sampling / ((is_sampled ? 1 : share) * sampling + spread * spread);
    return erfc(sqrt(MAX(statistic, 0) / 2));
}

static bool is_testable(const struct comparison *comparison, const struct diff_row *row)
{
    const double *cost = diff_row_cost(comparison->diff, row);
    const double *rate = comparison->samples_per_unit;
    double samples = cost[BEFORE] * rate[BEFORE] + cost[AFTER] * rate[AFTER];
    return row->subject.is_sampled ? samples >= LEAST_SAMPLES_FOR_TEST : samples > 0;
}

/* Of the row's excess alone: as if it were a small part of a whole that only drifted. */
static double p_of_excess(const struct comparison *comparison, const struct diff_row *row,
                          const double *part, double drift)
{
    const double *rate = comparison->samples_per_unit;
    const double *cost = diff_row_cost(comparison->diff, row);
    double whole = 100 * fmax(cost[BEFORE], cost[AFTER] / drift);
    double all[] = {whole * rate[BEFORE], whole * drift * rate[AFTER]};
    return p_of_shares(part, all, row->subject.is_sampled, 0);
}

/* Kernel code can move with the machine's load and not be marked; so can cost that was not sampled,
 * which is often the kernel's. */
static double p_of_row(const struct comparison *comparison, const struct diff_row *row,
                       const double *part, const double *all, double drift)
{
    const struct diff *diff = comparison->diff;
    if (!diff->knows_noise &&
        fabs(row->excess) < LEAST_UNTESTED_EXCESS * fabs(diff->all.self[AFTER]))
        return 1;
    double load_spread = row->subject.in_kernel || !row->subject.is_sampled ? KERNEL_SPREAD : 0;
    double p = p_of_shares(part, all, row->subject.is_sampled, load_spread);
    return diff->options.compared == DIFF_SELF ? p
                                               : fmax(p, p_of_excess(comparison, row, part, drift));
}

/*
 * One function's growth lowers the share of all others. So once a change is found its function is
 * set aside, and the smaller ones are judged by their shares of the rest. Totals overlap, and
 * cannot be set aside; a total's excess must be beyond noise as well.
 */
static void test_rows(const struct comparison *comparison, double drift)
{
    struct diff *diff = comparison->diff;
    const double *rate = comparison->samples_per_unit;
    double all[] = {diff->all.self[BEFORE] * rate[BEFORE], diff->all.self[AFTER] * rate[AFTER]};
    double tests = 0;
    diff_order_rows(diff, drift);
    for (size_t i = 0; i < diff->rows.count; i++)
        tests += is_testable(comparison, &diff->rows.items[i]);
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        const double *cost = diff_row_cost(comparison->diff, row);
        double part[] = {cost[BEFORE] * rate[BEFORE], cost[AFTER] * rate[AFTER]};
        if (!is_testable(comparison, row))
            continue;
        row->p_value = fmin(row->p_value, p_of_row(comparison, row, part, all, drift) * tests);
        row->significant = row->p_value < FALSE_ALARM_RATE;
        if (diff->options.compared == DIFF_SELF &&
            p_of_shares(part, all, row->subject.is_sampled, 0) * tests < FALSE_ALARM_RATE &&
            MIN(all[BEFORE] - part[BEFORE], all[AFTER] - part[AFTER]) >= LEAST_SAMPLES_FOR_TEST) {
            all[BEFORE] -= part[BEFORE];
            all[AFTER] -= part[AFTER];
        }
    }
}

static void test_whole(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    double change = diff->all.self[AFTER] - diff->all.self[BEFORE];
    double spread = diff->knows_noise ? RUN_TO_RUN_SPREAD * diff->all.self[BEFORE] : 0;
    double variance =
        spread * spread + comparison->noise[BEFORE].variance + comparison->noise[AFTER].variance;
    diff->all.p_value = variance > 0 ? erfc(fabs(change) / sqrt(2 * variance)) : change == 0;
    diff->all.significant = diff->all.p_value < FALSE_ALARM_RATE;
}

void share_test(struct diff *diff)
{
    struct comparison comparison = {diff, diff->table.noise.items};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct run_noise noise = comparison.noise[side];
        comparison.samples_per_unit[side] =
            noise.variance > 0 ? noise.sampled / noise.variance
                               : share_of(ENDLESS_SAMPLES, fabs(diff->all.self[side]));
    }
    /* Shares cannot tell these two drifts apart, so a row is marked if it is under either. */
    test_rows(&comparison, diff->drift.least);
    test_rows(&comparison, diff->drift.most);
    test_whole(&comparison);
}
