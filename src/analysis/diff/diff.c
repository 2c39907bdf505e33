#include "analysis/diff/diff.h"

#include "analysis/diff/run_test.h"
#include "analysis/diff/share_test.h"
#include "profile/heap_events.h"
#include "profile/latency.h"

static struct diff_row mean_row(const struct diff *diff, const struct cost_table *table,
                                size_t index)
{
    const struct measurement *cells = cost_table_row(table, index);
    struct diff_row row = {table->subjects.items[index], .p_value = 1};
    double runs[SIDE_COUNT] = {0};
    for (size_t run = 0; run < diff->runs->all.count; run++) {
        enum side side = diff->runs->all.items[run].side;
        row.self[side] += cells[run].self;
        row.total[side] += cells[run].total;
        runs[side] += diff_is_measurement(diff, &cells[run]);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        row.self[side] = share_of(row.self[side], runs[side]);
        row.total[side] = share_of(row.total[side], runs[side]);
    }
    return row;
}

/* The machine's speed does not move bytes, nor all waits or spans alike. */
static bool measures_running(const struct profile *profile)
{
    const struct heap_events heap = heap_events_find(profile);
    event_id waiting = profile_find_event(profile, EVENT_WAITING);
    for (event_id id = 0; id < profile->events.count; id++)
        if (profile->events.items[id].shown && id != waiting && !event_is_context(profile, id) &&
            heap_event_of(&heap, id) == HEAP_EVENT_COUNT)
            return true;
    return false;
}

/* Of pairs by row of a table. Where lengths may differ, a ratio near 1 is no likelier than any. */
static bool estimate(struct drift *drift, const struct diff *diff, const struct cost_pair *pairs,
                     size_t count)
{
    if (!drift_estimate(drift, pairs + 1, count - 1, pairs->cost))
        return false;
    if (diff->options.shares_only && diff->has_intervals)
        drift->typical = drift->least;
    return true;
}

/* Of each run, from the mean run of its side. */
static bool find_speeds(double *speeds, const struct diff *diff, const struct cost_table *voters,
                        const struct cost_pair *means)
{
    const struct diff_runs *runs = diff->runs;
    size_t count = voters->subjects.count;
    AUTO_FREE struct cost_pair *pairs = array_new(count, sizeof *pairs);
    double sums[SIDE_COUNT] = {0};
    if (!pairs)
        return false;
    for (size_t run = 0; run < runs->all.count; run++) {
        enum side side = runs->all.items[run].side;
        struct drift drift;
        for (size_t i = 0; i < count; i++)
            pairs[i] =
                (struct cost_pair){{means[i].cost[side], cost_table_row(voters, i)[run].self}};
        if (!estimate(&drift, diff, pairs, count))
            return false;
        sums[side] += speeds[run] = drift.typical;
    }
    for (size_t run = 0; run < runs->all.count; run++)
        speeds[run] *=
            (double)runs->count[runs->all.items[run].side] / sums[runs->all.items[run].side];
    return true;
}

static bool find_drift_by(struct diff *diff, const struct cost_table *voters, double *speeds)
{
    size_t count = voters->subjects.count;
    AUTO_FREE struct cost_pair *means = array_new(count, sizeof *means);
    for (size_t i = 0; means && i < count; i++) {
        struct diff_row row = mean_row(diff, voters, i);
        means[i] = (struct cost_pair){{row.self[BEFORE], row.self[AFTER]}};
    }
    return means && estimate(&diff->drift, diff, means, count) &&
           (!diff->has_intervals || find_speeds(speeds, diff, voters, means));
}

/* Modules and roots are too few to vote, and lines too small; functions do it for them. */
static bool find_drift(struct diff *diff, double *speeds, struct error *err)
{
    enum diff_key key = diff->options.key;
    if (key != DIFF_BY_MODULE && key != DIFF_BY_LINE && key != DIFF_BY_ROOT)
        return find_drift_by(diff, &diff->table, speeds) || fail_memory(err);
    SCOPED(cost_table) functions = {diff->runs, &diff->match};
    return cost_table_init(&functions, DIFF_BY_FUNCTION, err) &&
           (find_drift_by(diff, &functions, speeds) || fail_memory(err));
}

static bool add_rows(struct diff *diff)
{
    diff->all = mean_row(diff, &diff->table, 0);
    diff->all.excess = diff->all.self[AFTER] - diff->all.self[BEFORE];
    for (size_t i = 1; i < diff->table.subjects.count; i++)
        if (!vector_push(&diff->rows, mean_row(diff, &diff->table, i)))
            return false;
    return true;
}

bool diff_init(struct diff *diff, const struct diff_runs *runs, struct diff_options options,
               struct error *err)
{
    bool is_latency = options.key == DIFF_BY_SPAN;
    *diff = (struct diff){
        .options = options,
        .runs = runs,
        .table = {runs, &diff->match},
        .drift = NO_DRIFT,
        .is_running = measures_running(runs->all.items->profile),
        .has_intervals = is_latency || diff_runs_are_several(runs),
        .knows_noise = diff_runs_are_several(runs) || diff_runs_know_counts(runs),
    };
    diff->drifts = !is_latency && (diff->is_running || options.shares_only);
    if (!function_match_init(&diff->match, runs, err) ||
        !cost_table_init(&diff->table, options.key, err))
        return false;
    AUTO_FREE double *speeds = array_new(runs->all.count, sizeof *speeds);
    if (!speeds || !add_rows(diff))
        return fail_memory(err);
    if (diff->drifts && !find_drift(diff, speeds, err))
        return false;
    if (diff->has_intervals)
        run_test(diff, diff->drifts ? speeds : NULL);
    else
        share_test(diff);
    diff_order_rows(diff, diff->drift.typical);
    return true;
}

void diff_fini(struct diff *diff)
{
    function_match_fini(&diff->match);
    cost_table_fini(&diff->table);
    vector_fini(&diff->rows);
}
