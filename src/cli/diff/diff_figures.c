#include "cli/diff/diff_figures.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

static const struct {
    const char *title, *noun;
} ROW_NAMES[] = {
    [DIFF_BY_FUNCTION] = {"Function", "function"},
    [DIFF_BY_MODULE] = {"Module", "module"},
    [DIFF_BY_LINE] = {"Line", "line"},
    [DIFF_BY_ROOT] = {"Root", "root"},
    [DIFF_BY_SITE] = {"Site", "site"},
    [DIFF_BY_WAIT] = {"Waited in", "function"},
    [DIFF_BY_SPAN] = {"Span", "length"},
};

struct side_totals side_totals_of(const struct diff *diff, enum side side, struct output *out)
{
    const struct diff_run *first = diff_runs_first(diff->runs, side);
    struct side_totals totals = {0};
    for (size_t i = 0; i < diff->runs->count[side]; i++) {
        SCOPED(overview) overview = figures_overview(first[i].profile, out);
        totals.samples += overview.whole.count;
        totals.cut += overview.cut.count;
        totals.lost += profile_loss_totals(first[i].profile).lost;
    }
    return totals;
}

/* A mean of counts gets one decimal. */
static struct quantity spell_cost(const struct diff *diff, double cost)
{
    const struct profile *profile = diff_runs_first(diff->runs, AFTER)->profile;
    struct event event = *profile_shown_event(profile);
    event.scale = MAX(diff_runs_scale(diff->runs, BEFORE), diff_runs_scale(diff->runs, AFTER));
    if (diff->has_intervals && event.scale == 1 && fabs(cost) < 100)
        event.scale = 10;
    double weight = fmin(fmax(cost * (double)event.scale, -0x1p62), 0x1p62);
    return quantity_weight(profile, &event, llround(weight));
}

/* Past a factor of 100, digits tell no more. */
static struct quantity spell_percent(double change, double base)
{
    enum { MOST = 9999 };
    double percent = 100 * change / fabs(base);
    struct quantity result;
    if (fabs(percent) > MOST)
        snprintf(result.text, sizeof result.text, percent > 0 ? ">+%d%%" : "<-%d%%", MOST);
    else
        snprintf(result.text, sizeof result.text, "%+.1f%%", percent);
    return result;
}

/* No cost falls by more than all of it. */
static void put_interval(struct buffer *to, const struct diff_row *row, double base)
{
    double low = row->excess - row->margin;
    if (base > 0 && row->excess >= -base)
        low = fmax(low, -base);
    buffer_printf(to, "%s to %s", spell_percent(low, base).text,
                  spell_percent(row->excess + row->margin, base).text);
}

void diff_print_side(struct output *out, const struct diff *diff, enum side side)
{
    struct side_totals totals = side_totals_of(diff, side, out);
    bool is_latency = diff->options.key == DIFF_BY_SPAN;
    size_t runs = diff->runs->count[side];
    output_printf(out, "%s a %s; %s %s%s in %zu run%s", spell_cost(diff, diff->all.self[side]).text,
                  is_latency ? "span" : "run", quantity_count((int64_t)totals.samples).text,
                  is_latency ? "span" : "sample", totals.samples == 1 ? "" : "s", runs,
                  runs == 1 ? "" : "s");
    figures_print_flaws(out, totals.samples, totals.lost, totals.cut);
}

void diff_print_whole(struct output *out, const struct diff *diff)
{
    const struct diff_row *all = &diff->all;
    SCOPED(buffer) interval = {0};
    output_printf(out, "%s%s", all->excess > 0 ? "+" : "", spell_cost(diff, all->excess).text);
    if (all->self[BEFORE] != 0) {
        if (diff->has_intervals && isfinite(all->margin))
            put_interval(&interval, all, all->self[BEFORE]);
        output_printf(out, " (%s%s", spell_percent(all->excess, all->self[BEFORE]).text,
                      interval.size ? "; " : "");
        output_buffer(out, &interval);
        output_char(out, ')');
    }
    if (diff->knows_noise)
        output_printf(out, ", %s %snoise", all->significant ? "beyond" : "within",
                      diff_runs_are_several(diff->runs) ? "" : "sampling ");
}

static bool has_cost(const struct diff *diff, const struct diff_row *row)
{
    const double *cost = diff_row_cost(diff, row);
    return cost[BEFORE] != 0 || cost[AFTER] != 0;
}

void diff_print_legend(struct output *out, const struct diff *diff, const char *mark)
{
    const char *noun = ROW_NAMES[diff->options.key].noun;
    const char *beyond = diff_runs_are_several(diff->runs) ? " beyond noise"
                         : diff->knows_noise               ? " beyond sampling noise"
                                                           : "";
    size_t count = 0, marked = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        count += has_cost(diff, &diff->rows.items[i]);
        marked += diff->rows.items[i].significant;
    }
    if (marked)
        output_printf(out, "%s %schanged%s: %zu of %zu %ss%s\n", mark,
                      diff->has_intervals ? "" : "share ", beyond, marked, count, noun,
                      diff->has_intervals ? "." : "");
    else
        output_printf(out, "No %s%s changed%s.\n", noun, diff->has_intervals ? "" : "'s share",
                      beyond);
    if (diff->has_intervals && diff->drifts)
        output_printf(out, "Changes are apart from a drift of %s in all functions. ",
                      spell_percent(diff->drift.typical - 1, 1).text);
    if (diff->has_intervals)
        output_printf(out, "The intervals hold together at %g%%.\n", 100 * (1 - FALSE_ALARM_RATE));
}

static void add_percent(struct table *table, const double *cost, double change, double base)
{
    if (cost[BEFORE] == 0 || cost[AFTER] == 0)
        table_cell(table, cost[BEFORE] == 0 ? "new" : "gone");
    else
        table_cell(table, spell_percent(change, base).text);
}

static void add_shares(struct table *table, const struct diff *diff, const struct diff_row *row)
{
    const double *cost = diff_row_cost(diff, row);
    double change = cost[AFTER] - cost[BEFORE];
    table_cellf(table, "%s%s", change > 0 ? "+" : "", spell_cost(diff, change).text);
    add_percent(table, cost, change, cost[BEFORE]);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        table_cell(table, quantity_share(cost[side], diff->all.self[side]).text);
    table_cellf(table, "%+.1f",
                100 * (diff_row_share(diff, row, AFTER) - diff_row_share(diff, row, BEFORE)));
}

static void add_interval(struct table *table, const struct diff *diff, const struct diff_row *row)
{
    const double *cost = diff_row_cost(diff, row);
    double expected = diff->drift.typical * cost[BEFORE];
    SCOPED(buffer) interval = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        table_cell(table, spell_cost(diff, cost[side]).text);
    add_percent(table, cost, row->excess, expected);
    if (isfinite(row->margin) && expected != 0)
        put_interval(&interval, row, expected);
    else if (isfinite(row->margin))
        buffer_printf(&interval, "%s to %s",
                      spell_cost(diff, fmax(row->excess - row->margin, 0)).text,
                      spell_cost(diff, row->excess + row->margin).text);
    table_cell_buffer(table, &interval);
}

/* `labellers` is by run. */
static void add_name(struct table *table, const struct diff *diff,
                     const struct diff_subject *subject, struct labeller *labellers)
{
    const struct matched_function *matched = &diff->match.rows.items[subject->match];
    const char *label =
        subject->match ? labeller_name(&labellers[matched->run], matched->function) : "";
    const char *name = text_starts_with(label, subject->name) ? label : subject->name;
    if (subject->line)
        table_cellf(table, "%s:%u in %s", text_base_name(subject->file), subject->line,
                    subject->name);
    else
        table_cellf(table, "%s%s", name, diff_subject_suffix(subject));
}

static void choose_columns(struct diff_listing *listing, const struct diff *diff)
{
    static const char *const OF_SHARES[] = {"Change", "", "Old", "New", "Points", NULL};
    static const char *const OF_INTERVALS[] = {"Old", "New", "Change", "Interval", NULL};
    struct table_column *column = listing->columns;
    listing->table.columns = column;
    *column++ = (struct table_column){"", ALIGN_LEFT};
    for (const char *const *title = diff->has_intervals ? OF_INTERVALS : OF_SHARES; *title; title++)
        *column++ = (struct table_column){*title};
    *column = (struct table_column){ROW_NAMES[diff->options.key].title, ALIGN_SHRINK};
}

void diff_listing_init(struct diff_listing *listing, const struct diff *diff, size_t limit,
                       bool all_marked)
{
    struct table *table = &listing->table;
    size_t runs = diff->runs->all.count;
    AUTO_FREE struct labeller *labellers = array_new(runs, sizeof *labellers);
    choose_columns(listing, diff);
    if ((table->text.failed = !labellers))
        return;
    for (size_t run = 0; run < runs; run++)
        labellers[run].profile = diff->runs->all.items[run].profile;
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        listing->rows += has_cost(diff, row);
        if (!has_cost(diff, row) || (listing->listed >= limit && !(all_marked && row->significant)))
            continue;
        listing->listed++;
        table_cell(table, row->significant ? "*" : "");
        (diff->has_intervals ? add_interval : add_shares)(table, diff, row);
        add_name(table, diff, &row->subject, labellers);
    }
    for (size_t run = 0; run < runs; run++)
        labeller_fini(&labellers[run]);
}

void diff_listing_fini(struct diff_listing *listing)
{
    table_fini(&listing->table);
}
