#include "analysis/diff.h"

#include <math.h>

#include "analysis/tally.h"
#include "base/text.h"

/* The chance that two runs of one program have anything marked. */
#define FALSE_ALARM_RATE 0.01
/* How much a function's share moves from run to run beyond sampling, relative to itself. */
#define RUN_TO_RUN_SPREAD 0.01
/* And a kernel function's, as a part of the whole: interrupts and switches follow the machine's
 * load. */
#define KERNEL_SPREAD 0.003
/* With fewer samples in both profiles together, no change could be marked; so none is tested. */
#define LEAST_SAMPLES_FOR_TEST 10
/* With fewer samples, a function's ratio says little about the drift. */
#define LEAST_SAMPLES_FOR_DRIFT 30

struct comparison {
    struct diff *diff;
    enum diff_cost compared;
    double samples_per_unit[SIDE_COUNT];
};

static const double *cost_of(const struct comparison *comparison, const struct diff_row *row)
{
    return comparison->compared == DIFF_SELF ? row->self : row->total;
}

/* A weight of W varies as one made of W times this many equal samples would (Kish's effective
 * sample size), so that a few heavy samples do not pass for many. */
static double samples_per_unit(const struct profile *profile)
{
    const struct samples *samples = &profile->samples;
    double sum = 0;
    double squares = 0;
    for (size_t row = 0; row < samples->rows; row++) {
        double weight = profile_shows_sample(profile, row) ? (double)samples->weight[row] : 0;
        sum += fabs(weight);
        squares += weight * weight / MAX(samples->count[row], 1);
    }
    return share_of(sum, squares) * (double)profile_shown_event(profile)->scale;
}

static bool add_side(struct diff *diff, const struct profile *profile, enum side side,
                     struct error *err)
{
    SCOPED(tally) tally = {0};
    if (!tally_init_grouped(&tally, profile, diff->match.row_of[side], err))
        return false;
    double scale = (double)profile_shown_event(profile)->scale;
    diff->whole[side] = (double)tally.whole.weight / scale;
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *counted = &tally.rows.items[i];
        struct diff_row *row = &diff->rows.items[counted->id];
        row->match = counted->id;
        row->in_kernel = counted->kind == CODE_KERNEL;
        row->self[side] = (double)counted->self.weight / scale;
        row->total[side] = (double)counted->total.weight / scale;
    }
    return true;
}

static void drop_unsampled(struct diff *diff)
{
    size_t kept = 0;
    for (size_t i = 0; i < diff->rows.count; i++)
        if (diff->rows.items[i].match)
            diff->rows.items[kept++] = diff->rows.items[i];
    diff->rows.count = kept;
}

struct vote {
    double ratio, weight;
};

static int compare_votes(const void *left, const void *right)
{
    return COMPARE(((const struct vote *)left)->ratio, ((const struct vote *)right)->ratio);
}

/* A weighted median of the functions' ratios. "No drift" votes as strongly as the largest function,
 * so that this one cannot pass its own change off as everybody's. */
static bool estimate_drift(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    AUTO_VECTOR(struct vote) votes = {0};
    double heaviest = 1;
    double sum = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        const double *self = diff->rows.items[i].self;
        double samples = MIN(self[BEFORE] * comparison->samples_per_unit[BEFORE],
                             self[AFTER] * comparison->samples_per_unit[AFTER]);
        if (samples < LEAST_SAMPLES_FOR_DRIFT)
            continue;
        if (!vector_push(&votes, (struct vote){self[AFTER] / self[BEFORE], sqrt(samples)}))
            return false;
        heaviest = MAX(heaviest, sqrt(samples));
        sum += sqrt(samples);
    }
    if (!vector_push(&votes, (struct vote){1, heaviest + 1}))
        return false;
    vector_sort(&votes, compare_votes);
    double left = (sum + heaviest + 1) / 2;
    for (size_t i = 0; left > 0 && i < votes.count; left -= votes.items[i++].weight)
        diff->drift = votes.items[i].ratio;
    return true;
}

static double deviance(double observed, double expected)
{
    return observed > 0 ? 2 * observed * log(observed / expected) : 0;
}

/* Two-sided, for `part[side]` of `all[side]` samples: a G-test with Yates's correction. */
static double p_of_shares(const double *part, const double *all, bool in_kernel)
{
    double share = share_of(part[BEFORE] + part[AFTER], all[BEFORE] + all[AFTER]);
    double gap = fabs(part[AFTER] - share * all[AFTER]) - 0.5;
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
    double spread = RUN_TO_RUN_SPREAD * share * (1 - share) + (in_kernel ? KERNEL_SPREAD : 0);
    statistic *= sampling / (sampling + spread * spread);
    return erfc(sqrt(MAX(statistic, 0) / 2));
}

static bool is_testable(const struct comparison *comparison, const struct diff_row *row)
{
    const double *cost = cost_of(comparison, row);
    const double *rate = comparison->samples_per_unit;
    return cost[BEFORE] * rate[BEFORE] + cost[AFTER] * rate[AFTER] >= LEAST_SAMPLES_FOR_TEST;
}

/* Says whether the row has moved. Kernel code can, with the machine's load, and not be marked. */
static bool test_row(struct diff_row *row, const double *part, const double *all, double tests)
{
    row->p_value = fmin(1, p_of_shares(part, all, row->in_kernel) * tests);
    row->significant = row->p_value < FALSE_ALARM_RATE;
    return p_of_shares(part, all, false) * tests < FALSE_ALARM_RATE;
}

/*
 * One function's growth lowers the share of all others. So once a change is found its function is
 * set aside, and the smaller ones are judged by their shares of the rest. Totals overlap, and
 * cannot be set aside.
 */
static void test_rows(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    const double *rate = comparison->samples_per_unit;
    double all[] = {diff->whole[BEFORE] * rate[BEFORE], diff->whole[AFTER] * rate[AFTER]};
    double tests = 0;
    for (size_t i = 0; i < diff->rows.count; i++)
        tests += is_testable(comparison, &diff->rows.items[i]);
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        const double *cost = cost_of(comparison, row);
        double part[] = {cost[BEFORE] * rate[BEFORE], cost[AFTER] * rate[AFTER]};
        row->p_value = 1;
        if (is_testable(comparison, row) && test_row(row, part, all, tests) &&
            comparison->compared == DIFF_SELF &&
            MIN(all[BEFORE] - part[BEFORE], all[AFTER] - part[AFTER]) >= LEAST_SAMPLES_FOR_TEST) {
            all[BEFORE] -= part[BEFORE];
            all[AFTER] -= part[AFTER];
        }
    }
}

static void test_whole(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    double variance = pow(RUN_TO_RUN_SPREAD * diff->whole[BEFORE], 2);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        variance += share_of(fabs(diff->whole[side]), comparison->samples_per_unit[side]);
    double change = diff->whole[AFTER] - diff->whole[BEFORE];
    diff->whole_p_value = erfc(share_of(fabs(change), sqrt(2 * variance)));
    diff->whole_significant = diff->whole_p_value < FALSE_ALARM_RATE;
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    if (fabs(a->excess) != fabs(b->excess))
        return COMPARE(fabs(b->excess), fabs(a->excess));
    if (a->excess != b->excess)
        return COMPARE(b->excess, a->excess);
    return COMPARE(b->match, a->match);
}

static bool check_units(const struct profile *before, const struct profile *after,
                        struct error *err)
{
    const char *old = profile_text(before, profile_shown_event(before)->unit);
    const char *new = profile_text(after, profile_shown_event(after)->unit);
    return text_equal(old, new) ||
           fail(err,
                "the old profile measures %s and the new one %s; pick like events with --event, or "
                "export both as folded stacks with --count",
                old, new);
}

bool diff_init(struct diff *diff, const struct profile *before, const struct profile *after,
               enum diff_cost compared, struct error *err)
{
    if (!check_units(before, after, err) || !function_match_init(&diff->match, before, after, err))
        return false;
    if (!vector_resize(&diff->rows, diff->match.rows.count))
        return fail_memory(err);
    if (!add_side(diff, before, BEFORE, err) || !add_side(diff, after, AFTER, err))
        return false;
    drop_unsampled(diff);

    struct comparison comparison = {
        diff, compared, {samples_per_unit(before), samples_per_unit(after)}};
    if (!estimate_drift(&comparison))
        return fail_memory(err);
    for (size_t i = 0; i < diff->rows.count; i++) {
        const double *cost = cost_of(&comparison, &diff->rows.items[i]);
        diff->rows.items[i].excess = cost[AFTER] - diff->drift * cost[BEFORE];
    }
    vector_sort(&diff->rows, compare_rows);
    test_rows(&comparison);
    test_whole(&comparison);
    return true;
}

void diff_fini(struct diff *diff)
{
    function_match_fini(&diff->match);
    vector_fini(&diff->rows);
}
