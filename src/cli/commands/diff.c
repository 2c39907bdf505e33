/* cairn diff: what changed between two profiles, and whether it is more than sampling noise. */
#include <math.h>

#include "analysis/diff/diff.h"
#include "analysis/diff/gate.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "engine/export.h"

struct request {
    const char *page, *title;
    unsigned include;
    uint64_t limit;
    struct diff_gate gate; /* there is none while its percentage is negative */
    bool total, json;
};

struct comparison {
    const struct request *request;
    const struct profile *profiles[SIDE_COUNT];
    const struct diff *diff;
};

/* The later of the profiles that have the row's function. */
static enum side side_of(const struct diff *diff, const struct diff_row *row)
{
    return diff->match.rows.items[row->match].function[AFTER] ? AFTER : BEFORE;
}

static function_id function_of(const struct diff *diff, const struct diff_row *row)
{
    return diff->match.rows.items[row->match].function[side_of(diff, row)];
}

static double share_in(const struct comparison *comparison, const struct diff_row *row,
                       enum side side)
{
    return share_of(diff_row_cost(comparison->diff, row)[side], comparison->diff->whole[side]);
}

static void json_row(struct json *json, const struct comparison *comparison,
                     const struct diff_row *row)
{
    const struct diff *diff = comparison->diff;
    const struct profile *profile = comparison->profiles[side_of(diff, row)];
    const struct function *function = &profile->functions.items[function_of(diff, row)];
    const double *cost = diff_row_cost(diff, row);
    json_object(json, NULL);
    json_string(json, "name", diff_row_name(diff, row));
    json_string(json, "module", profile_module_name(profile, function->module));
    if (function->file)
        json_string(json, "file", profile_text(profile, function->file));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_object(json, side == BEFORE ? "old" : "new");
        json_double(json, "self", row->self[side]);
        json_double(json, "total", row->total[side]);
        json_double(json, "share", share_in(comparison, row, side));
        json_end_object(json);
    }
    json_double(json, "change", cost[AFTER] - cost[BEFORE]);
    json_double(json, "share_change",
                share_in(comparison, row, AFTER) - share_in(comparison, row, BEFORE));
    json_double(json, "excess", row->excess);
    json_double(json, "p_value", row->p_value);
    json_bool(json, "significant", row->significant);
    json_end_object(json);
}

static void print_json(struct output *out, const struct comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    uint64_t limit = comparison->request->limit;
    struct json json = {.out = out};
    json_object(&json, NULL);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_object(&json, side == BEFORE ? "old" : "new");
        figures_json_heading(&json, comparison->profiles[side]);
        json_end_object(&json);
    }
    json_string(&json, "compared", comparison->request->total ? "total" : "self");
    json_double(&json, "change", diff->whole[AFTER] - diff->whole[BEFORE]);
    json_double(&json, "p_value", diff->whole_p_value);
    json_bool(&json, "significant", diff->whole_significant);
    json_double(&json, "drift", diff->drift);
    json_array(&json, "functions");
    for (size_t i = 0; i < diff->rows.count && (!limit || i < limit); i++)
        json_row(&json, comparison, &diff->rows.items[i]);
    json_end_array(&json);
    json_end_object(&json);
}

static struct quantity spell_cost(const struct comparison *comparison, double cost)
{
    struct event event = *profile_shown_event(comparison->profiles[AFTER]);
    event.scale = MAX(event.scale, profile_shown_event(comparison->profiles[BEFORE])->scale);
    double weight = fmin(fmax(cost * (double)event.scale, -0x1p62), 0x1p62);
    return quantity_weight(comparison->profiles[AFTER], &event, llround(weight));
}

static void add_row(struct table *table, const struct comparison *comparison,
                    const struct diff_row *row, struct labeller *labellers)
{
    const struct diff *diff = comparison->diff;
    const double *cost = diff_row_cost(diff, row);
    double change = cost[AFTER] - cost[BEFORE];
    table_cell(table, row->significant ? "*" : "");
    table_cellf(table, "%s%s", change > 0 ? "+" : "", spell_cost(comparison, change).text);
    if (cost[BEFORE] == 0 || cost[AFTER] == 0)
        table_cell(table, cost[BEFORE] == 0 ? "new" : "gone");
    else
        table_cellf(table, "%+.1f%%", 100 * change / fabs(cost[BEFORE]));
    table_cell(table, quantity_share(cost[BEFORE], diff->whole[BEFORE]).text);
    table_cell(table, quantity_share(cost[AFTER], diff->whole[AFTER]).text);
    table_cellf(table, "%+.1f",
                100 * (share_in(comparison, row, AFTER) - share_in(comparison, row, BEFORE)));
    const char *label = labeller_name(&labellers[side_of(diff, row)], function_of(diff, row));
    table_cell(table, text_starts_with(label, diff_row_name(diff, row)) ? label
                                                                        : diff_row_name(diff, row));
}

static void print_summary(struct output *out, const struct comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    double change = diff->whole[AFTER] - diff->whole[BEFORE];
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        output_text(out, side == BEFORE ? "Old  " : "New  ");
        figures_print_heading(out, comparison->profiles[side]);
    }
    output_printf(out, "All  %s%s", change > 0 ? "+" : "", spell_cost(comparison, change).text);
    if (diff->whole[BEFORE] != 0)
        output_printf(out, " (%+.1f%%)", 100 * change / fabs(diff->whole[BEFORE]));
    if (diff->knows_noise)
        output_printf(out, ", %s sampling noise", diff->whole_significant ? "beyond" : "within");
    output_text(out, "\n\n");
}

static void print_table(struct output *out, const struct comparison *comparison)
{
    static const struct table_column COLUMNS[] = {
        {"", ALIGN_LEFT},           {"Change"}, {""}, {"Old"}, {"New"}, {"Points"},
        {"Function", ALIGN_SHRINK}, {0}};
    const struct diff *diff = comparison->diff;
    SCOPED(table) table = {.columns = COLUMNS};
    struct labeller labellers[] = {{comparison->profiles[BEFORE]}, {comparison->profiles[AFTER]}};
    size_t limit = figures_row_limit(out, comparison->request->limit, diff->rows.count);
    size_t count = 0;
    size_t printed = 0;
    size_t marked = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        const double *cost = diff_row_cost(diff, row);
        marked += row->significant;
        if (cost[BEFORE] == 0 && cost[AFTER] == 0)
            continue;
        count++;
        /* Unless told how many, it shows every marked row. */
        if (printed < limit ||
            (row->significant && comparison->request->limit == LIMIT_NOT_GIVEN)) {
            add_row(&table, comparison, row, labellers);
            printed++;
        }
    }
    labeller_fini(&labellers[BEFORE]);
    labeller_fini(&labellers[AFTER]);
    print_summary(out, comparison);
    table_print(&table, out);
    figures_print_rest(out, printed, count);
    const char *beyond = diff->knows_noise ? " beyond sampling noise" : "";
    if (marked)
        output_printf(out, "\n* share changed%s: %zu of %zu functions\n", beyond, marked, count);
    else
        output_printf(out, "\nNo function's share changed%s.\n", beyond);
}

static void warn_of_guessed_counts(const struct comparison *comparison, const struct cli *cli)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (profile_property(comparison->profiles[side], PROPERTY_NOTE, NOTE_SAMPLE_COUNTS))
            monitor_warn(cli->monitor,
                         "%s does not say how many samples it holds, so no change is taken for "
                         "noise; compare files with counts",
                         cli->operands[side]);
}

static bool write_page(const struct comparison *comparison, const struct cli *cli,
                       struct error *err)
{
    const struct request *request = comparison->request;
    struct html_diff page = {comparison->profiles[BEFORE], comparison->profiles[AFTER],
                             cli->operands[BEFORE], cli->operands[AFTER]};
    struct write_options options = {
        .title = request->title, .include = request->include, .monitor = cli->monitor};
    return engine_write_diff_page(&page, request->page, &options, err);
}

static bool compare(const struct request *request, const struct open_options *source,
                    struct cli *cli, struct error *err)
{
    const char *const *names = (const char *const *)cli->operands;
    AUTO(profile) *before = engine_open(&names[BEFORE], 1, source, err);
    AUTO(profile) *after = before ? engine_open(&names[AFTER], 1, source, err) : NULL;
    SCOPED(diff) diff = {0};
    const struct comparison comparison = {request, {before, after}, &diff};
    if (!after ||
        !diff_show_like_events(before, after, source->selection.events.count, names, err) ||
        !diff_init(&diff, before, after, request->total ? DIFF_TOTAL : DIFF_SELF, err))
        return false;
    warn_of_guessed_counts(&comparison, cli);
    if (request->page && !write_page(&comparison, cli, err))
        return false;
    if (!request->page || !text_equal(request->page, "-"))
        (request->json ? print_json : print_table)(cli->out, &comparison);
    return request->gate.percent < 0 || diff_passes_gate(&diff, request->gate, names, err);
}

static bool run(struct cli *cli, struct error *err)
{
    struct request request = {.limit = LIMIT_NOT_GIVEN, .gate.percent = -1};
    const struct option_spec options[] = {
        {"total", 0, NULL, option_flag, &request.total, "compare total cost in place of self cost"},
        {"fail-above", 0, "PERCENT", option_percent, &request.gate.percent,
         "exit with 1 if a cost grew, beyond noise, by more than this share of the old total"},
        {"shares-only", 0, NULL, option_flag, &request.gate.shares_only,
         "do not fail on growth that all functions share"},
        {"limit", 'n', "ROWS", option_count, &request.limit, "0 for all (30 on a terminal)"},
        {"output", 'o', "PAGE", option_text, &request.page, "write a differential flame graph too"},
        {"title", 0, "TEXT", option_text, &request.title, "for that page"},
        include_spec(&request.include),
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {0};
    if (!source_parse(&source, cli, options, err) || !cli_expect_operands(cli, 2, 2, err))
        return false;
    if (text_equal(cli->operands[BEFORE], "-") && text_equal(cli->operands[AFTER], "-"))
        return fail_usage(err, "standard input can be only one of OLD and NEW; name a file");
    source.output = request.page;
    return compare(&request, &source, cli, err);
}

const struct command command_diff = {
    .name = "diff",
    .rank = 90,
    .operands = "OLD NEW",
    .summary = "Show what changed, and whether it is more than noise",
    .details =
        "Functions are matched by name across rebuilds. A * marks a change of share that is\n"
        "beyond sampling noise, allowing for the number of functions compared.\n\n"
        "  cairn diff profile.cairn.old profile.cairn\n"
        "  cairn diff -o change.html main.cairn branch.cairn\n"
        "  cairn diff --fail-above 5 main.cairn branch.cairn\n",
    .run = run,
};
