#include "analysis/diff/gate.h"

#include <math.h>

/* Of a cost, relative to the whole. */
#define ROUNDING_ERROR 1e-12

struct gate {
    const struct diff *diff;
    double percent;
    struct gate_verdict *verdict;
};

static bool is_too_much(const struct gate *gate, double growth, double base)
{
    return growth > fabs(base) * (gate->percent / 100 + ROUNDING_ERROR);
}

/* To hold no memory or never to wait is a result, unless a selection may be the cause. */
static bool finds_empty_run(const struct gate *gate)
{
    const struct diff *diff = gate->diff;
    bool may_be_empty = !diff->is_running && diff->options.key != DIFF_BY_SPAN;
    for (size_t i = 0; i < diff->runs->all.count; i++) {
        const struct diff_run *run = &diff->runs->all.items[i];
        if (cost_table_row(&diff->table, 0)[i].self != 0 ||
            (may_be_empty && !run->profile->is_narrowed))
            continue;
        buffer_put_text(&gate->verdict->culprit, run->name);
        buffer_put_text(&gate->verdict->finding,
                        "has no samples to compare, so --fail-above cannot vouch for it");
        return true;
    }
    return false;
}

static bool is_beyond_noise(const struct diff_row *row)
{
    return row->significant || row->is_gross;
}

static void explain_missing_mark(const struct gate *gate, const struct diff_row *row)
{
    if (row->is_gross && !row->significant)
        buffer_put_text(&gate->verdict->finding,
                        "; the runs are too few or too uneven for a mark, but every new one lies "
                        "far above every old one");
}

static void blame_row(const struct gate *gate, const struct diff_row *row, double growth,
                      double base)
{
    const struct diff *diff = gate->diff;
    struct buffer *finding = &gate->verdict->finding;
    diff_subject_spell(&row->subject, &gate->verdict->culprit);
    if (base == 0)
        buffer_put_text(finding, "grew, from an old total of nothing");
    else if (diff->options.key == DIFF_BY_SPAN)
        buffer_printf(finding, "takes %s longer", quantity_share(growth, base).text);
    else
        buffer_printf(finding, "grew by %s of the old total", quantity_share(growth, base).text);
    buffer_printf(finding, "%s; that is more than --fail-above %g%%",
                  diff->drifts ? ", apart from the drift of all functions" : "", gate->percent);
    explain_missing_mark(gate, row);
}

static bool finds_grown_row(const struct gate *gate)
{
    const struct diff *diff = gate->diff;
    double drift = diff->options.shares_only ? diff->drift.least : diff->drift.typical;
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        const double *cost = diff_row_cost(diff, row);
        double growth = cost[AFTER] / drift - cost[BEFORE];
        double base = diff->options.key == DIFF_BY_SPAN ? cost[BEFORE] : diff->all.self[BEFORE];
        if ((is_beyond_noise(row) || !diff->knows_noise) && is_too_much(gate, growth, base)) {
            blame_row(gate, row, growth, base);
            return true;
        }
    }
    return false;
}

/* The mean of all spans moves with their mix, though none is slower. */
static bool judges_whole(const struct diff *diff)
{
    return !diff->options.shares_only && diff->options.key != DIFF_BY_SPAN;
}

static bool finds_grown_whole(const struct gate *gate)
{
    const struct diff_row *all = &gate->diff->all;
    struct buffer *finding = &gate->verdict->finding;
    if (!judges_whole(gate->diff) || !is_beyond_noise(all) ||
        !is_too_much(gate, all->excess, all->self[BEFORE]))
        return false;
    if (all->self[BEFORE] == 0)
        buffer_put_text(finding, "the total grew from nothing");
    else
        buffer_printf(finding,
                      "the total grew by %s, more than --fail-above %g%%; if the runs differ in "
                      "length or in machine, add --shares-only",
                      quantity_share(all->excess, all->self[BEFORE]).text, gate->percent);
    explain_missing_mark(gate, all);
    return true;
}

/* The top of its interval, as a part of its old cost. */
static double growth_bound(const struct diff_row *row)
{
    return isfinite(row->margin) ? share_of(row->excess + row->margin, fabs(row->self[BEFORE])) : 0;
}

/* Runs that vary much pass whatever has happened, and the reader should know. */
static void explain_pass(const struct gate *gate)
{
    const struct diff *diff = gate->diff;
    struct buffer *finding = &gate->verdict->finding;
    bool is_latency = diff->options.key == DIFF_BY_SPAN;
    double bound = diff->has_intervals && judges_whole(diff) ? growth_bound(&diff->all) : 0;
    for (size_t i = 0; is_latency && i < diff->rows.count; i++)
        bound = fmax(bound, growth_bound(&diff->rows.items[i]));
    buffer_printf(finding, "nothing grew%s by more than --fail-above %g%%",
                  diff->knows_noise ? " beyond noise and" : "", gate->percent);
    if (is_too_much(gate, bound, 1))
        buffer_printf(finding, "; these runs leave room for growth of %s in %s",
                      quantity_share(bound, 1).text, is_latency ? "a span" : "the total");
}

bool gate_verdict_init(struct gate_verdict *verdict, const struct diff *diff, double percent,
                       struct error *err)
{
    const struct gate gate = {diff, percent, verdict};
    verdict->passes =
        !finds_empty_run(&gate) && !finds_grown_row(&gate) && !finds_grown_whole(&gate);
    if (verdict->passes)
        explain_pass(&gate);
    if (verdict->culprit.size)
        buffer_printf(&verdict->reason, "%s ", buffer_text(&verdict->culprit));
    buffer_put_text(&verdict->reason, buffer_text(&verdict->finding));
    return !(verdict->culprit.failed || verdict->finding.failed || verdict->reason.failed) ||
           fail_memory(err);
}

void gate_verdict_fini(struct gate_verdict *verdict)
{
    buffer_fini(&verdict->culprit);
    buffer_fini(&verdict->finding);
    buffer_fini(&verdict->reason);
}
