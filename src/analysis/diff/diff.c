#include "analysis/diff/diff.h"

#include <math.h>

#include "analysis/diff/drift.h"
#include "base/text.h"
#include "profile/heap_events.h"
#include "query/flat_profile.h"

/* The chance that two runs of one program have anything marked. */
#define FALSE_ALARM_RATE 0.01
/* How much a function's share moves from run to run beyond sampling, relative to itself. */
#define RUN_TO_RUN_SPREAD 0.01
/* And a kernel function's, as a part of the whole: interrupts and switches follow the machine's
 * load. */
#define KERNEL_SPREAD 0.003
/* With fewer samples in both profiles together, no change could be marked; so none is tested. */
#define LEAST_SAMPLES_FOR_TEST 10
/* Stands for a cost that has no sampling noise. */
#define ENDLESS_SAMPLES 1e12
/* Where noise is unknown, a smaller excess than this part of the whole gets no mark. */
#define LEAST_UNTESTED_EXCESS 0.001

struct comparison {
    struct diff *diff;
    double samples_per_unit[SIDE_COUNT];
    double variance[SIDE_COUNT]; /* of the whole cost, from sampling */
};

/*
 * A weight of W varies as one made of W times `samples_per_unit` equal samples would (Kish's
 * effective sample size), so that a few heavy samples do not pass for many. A row that stands for
 * no sample holds cost that was counted exactly, and adds no variance. The heap's rows state
 * their own.
 */
static void measure_noise(struct comparison *comparison, const struct profile *profile,
                          enum side side)
{
    const struct samples *samples = &profile->samples;
    double scale = (double)profile_shown_event(profile)->scale;
    double sum = 0;
    double squares = 0;
    for (size_t row = 0; comparison->diff->knows_noise && row < samples->rows; row++) {
        if (!profile_shows_sample(profile, row) || !samples->count[row])
            continue;
        double cost = (double)samples->weight[row] / scale;
        sum += fabs(cost);
        double variance = heap_row_variance(profile, row);
        squares += variance >= 0 ? variance : cost * cost / samples->count[row];
    }
    comparison->variance[side] = squares;
    comparison->samples_per_unit[side] =
        squares > 0 ? sum / squares
                    : share_of(ENDLESS_SAMPLES, fabs(comparison->diff->whole[side]));
}

static bool add_side(struct comparison *comparison, const struct profile *profile, enum side side,
                     struct error *err)
{
    struct diff *diff = comparison->diff;
    SCOPED(tally) tally = {0};
    if (!flat_profile_of_classes(&tally, profile, diff->match.row_of[side], err))
        return false;
    double scale = (double)profile_shown_event(profile)->scale;
    diff->whole[side] = (double)tally.whole.weight / scale;
    for (size_t i = 0; i < tally.rows.count; i++) {
        const struct tally_row *counted = &tally.rows.items[i];
        struct diff_row *row = &diff->rows.items[counted->id];
        row->match = counted->id;
        row->p_value = 1;
        row->in_kernel = counted->kind == CODE_KERNEL;
        row->self[side] = (double)counted->self.weight / scale;
        row->total[side] = (double)counted->total.weight / scale;
        row->is_sampled |= counted->total.count > 0;
    }
    measure_noise(comparison, profile, side);
    return true;
}

static void drop_unreached(struct diff *diff)
{
    size_t kept = 0;
    for (size_t i = 0; i < diff->rows.count; i++)
        if (diff->rows.items[i].match)
            diff->rows.items[kept++] = diff->rows.items[i];
    diff->rows.count = kept;
}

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
    return row->is_sampled ? samples >= LEAST_SAMPLES_FOR_TEST : samples > 0;
}

/* Of the row's excess alone: as if it were a small part of a whole that only drifted. */
static double p_of_excess(const struct comparison *comparison, const struct diff_row *row,
                          const double *part, double drift)
{
    const double *rate = comparison->samples_per_unit;
    const double *cost = diff_row_cost(comparison->diff, row);
    double whole = 100 * fmax(cost[BEFORE], cost[AFTER] / drift);
    double all[] = {whole * rate[BEFORE], whole * drift * rate[AFTER]};
    return p_of_shares(part, all, row->is_sampled, 0);
}

/* Kernel code can move with the machine's load and not be marked; so can cost that was not sampled,
 * which is often the kernel's. */
static double p_of_row(const struct comparison *comparison, const struct diff_row *row,
                       const double *part, const double *all, double drift)
{
    const struct diff *diff = comparison->diff;
    if (!diff->knows_noise && fabs(row->excess) < LEAST_UNTESTED_EXCESS * fabs(diff->whole[AFTER]))
        return 1;
    double load_spread = row->in_kernel || !row->is_sampled ? KERNEL_SPREAD : 0;
    double p = p_of_shares(part, all, row->is_sampled, load_spread);
    return comparison->diff->compared == DIFF_SELF
               ? p
               : fmax(p, p_of_excess(comparison, row, part, drift));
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

static void order_rows(const struct comparison *comparison, double drift)
{
    struct diff *diff = comparison->diff;
    for (size_t i = 0; i < diff->rows.count; i++) {
        const double *cost = diff_row_cost(comparison->diff, &diff->rows.items[i]);
        diff->rows.items[i].excess = cost[AFTER] - drift * cost[BEFORE];
    }
    vector_sort(&diff->rows, compare_rows);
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
    double all[] = {diff->whole[BEFORE] * rate[BEFORE], diff->whole[AFTER] * rate[AFTER]};
    double tests = 0;
    order_rows(comparison, drift);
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
        if (comparison->diff->compared == DIFF_SELF &&
            p_of_shares(part, all, row->is_sampled, 0) * tests < FALSE_ALARM_RATE &&
            MIN(all[BEFORE] - part[BEFORE], all[AFTER] - part[AFTER]) >= LEAST_SAMPLES_FOR_TEST) {
            all[BEFORE] -= part[BEFORE];
            all[AFTER] -= part[AFTER];
        }
    }
}

static void test_whole(const struct comparison *comparison)
{
    struct diff *diff = comparison->diff;
    double change = diff->whole[AFTER] - diff->whole[BEFORE];
    double spread = diff->knows_noise ? RUN_TO_RUN_SPREAD * diff->whole[BEFORE] : 0;
    double variance = spread * spread + comparison->variance[BEFORE] + comparison->variance[AFTER];
    diff->whole_p_value = variance > 0 ? erfc(fabs(change) / sqrt(2 * variance)) : change == 0;
    diff->whole_significant = diff->whole_p_value < FALSE_ALARM_RATE;
}

static bool knows_sample_counts(const struct profile *profile)
{
    return !profile_property(profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS);
}

bool diff_init(struct diff *diff, const struct profile *before, const struct profile *after,
               enum diff_cost compared, struct error *err)
{
    if (!function_match_init(&diff->match, before, after, err))
        return false;
    if (!vector_resize(&diff->rows, diff->match.rows.count))
        return fail_memory(err);
    diff->knows_noise = knows_sample_counts(before) && knows_sample_counts(after);
    diff->compared = compared;
    struct comparison comparison = {diff};
    if (!add_side(&comparison, before, BEFORE, err) || !add_side(&comparison, after, AFTER, err))
        return false;
    drop_unreached(diff);
    if (!drift_estimate(diff))
        return fail_memory(err);

    /* Shares cannot tell these two drifts apart, so a row is marked if it is under either. */
    test_rows(&comparison, diff->least_drift);
    test_rows(&comparison, diff->most_drift);
    order_rows(&comparison, diff->drift);
    test_whole(&comparison);
    return true;
}

void diff_fini(struct diff *diff)
{
    function_match_fini(&diff->match);
    vector_fini(&diff->rows);
}

/* Folded stacks do not say what they measure. */
static bool is_nameless(const struct profile *profile)
{
    return text_equal(profile_text(profile, profile_shown_event(profile)->name), "samples");
}

bool diff_show_like_events(struct profile *before, struct profile *after, bool are_chosen,
                           const char *const *names, struct error *err)
{
    bool found = false;
    if (!are_chosen && (!events_show_shared(before, after, &found, err) ||
                        (!found && !events_show_shared(after, before, &found, err))))
        return false;
    bool one_unit = text_equal(profile_text(before, profile_shown_event(before)->unit),
                               profile_text(after, profile_shown_event(after)->unit));
    return (one_unit && (found || are_chosen || is_nameless(before) || is_nameless(after))) ||
           events_refuse(before, names[BEFORE], after, names[AFTER],
                         "which cannot be compared; pick like events with --event, or export both "
                         "as folded stacks with --count",
                         err);
}
