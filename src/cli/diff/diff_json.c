#include "cli/diff/diff_figures.h"
#include "cli/diff/print_diff.h"

const char *const DIFF_KEY_NAMES[] = {[DIFF_BY_FUNCTION] = "function", [DIFF_BY_MODULE] = "module",
                                      [DIFF_BY_LINE] = "line",         [DIFF_BY_ROOT] = "root",
                                      [DIFF_BY_SITE] = "site",         [DIFF_BY_WAIT] = "wait",
                                      [DIFF_BY_SPAN] = "span",         NULL};

static const char *const SIDE_NAMES[] = {"old", "new"};

static void json_subject(struct json *json, const struct diff *diff,
                         const struct diff_subject *subject)
{
    SCOPED(buffer) name = {0};
    diff_subject_spell(subject, &name);
    json_string(json, "name", figures_text(json->out, &name));
    json_string(json, "module", subject->module);
    if (diff->options.key == DIFF_BY_LINE)
        json_string(json, "function", subject->name);
    if (*subject->file)
        json_string(json, "file", subject->file);
    if (subject->line)
        json_int(json, "line", subject->line);
}

static void json_test(struct json *json, const struct diff *diff, const struct diff_row *row)
{
    if (diff->has_intervals) {
        json_array(json, "interval");
        json_double(json, NULL, row->excess - row->margin);
        json_double(json, NULL, row->excess + row->margin);
        json_end_array(json);
    }
    json_double(json, "p_value", row->p_value);
    json_bool(json, "significant", row->significant);
}

static void json_row(struct json *json, const struct diff *diff, const struct diff_row *row)
{
    const double *cost = diff_row_cost(diff, row);
    bool has_shares = diff->options.key != DIFF_BY_SPAN;
    json_object(json, NULL);
    json_subject(json, diff, &row->subject);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        json_object(json, SIDE_NAMES[side]);
        json_double(json, "self", row->self[side]);
        json_double(json, "total", row->total[side]);
        if (has_shares)
            json_double(json, "share", diff_row_share(diff, row, side));
        json_end_object(json);
    }
    json_double(json, "change", cost[AFTER] - cost[BEFORE]);
    if (has_shares)
        json_double(json, "share_change",
                    diff_row_share(diff, row, AFTER) - diff_row_share(diff, row, BEFORE));
    json_double(json, "excess", row->excess);
    json_test(json, diff, row);
    json_end_object(json);
}

static void json_side(struct json *json, const struct diff *diff, enum side side)
{
    const struct diff_run *first = diff_runs_first(diff->runs, side);
    const struct measurement *wholes =
        cost_table_row(&diff->table, 0) + (first - diff->runs->all.items);
    json_object(json, SIDE_NAMES[side]);
    if (diff->has_intervals) {
        SCOPED(overview) overview = figures_overview(first->profile, json->out);
        figures_json_events(json, first->profile);
        json_int(json, "samples", (int64_t)side_totals_of(diff, side, json->out).samples);
        json_double(json, "weight", diff->all.self[side]);
        figures_json_unshown(json, first->profile, &overview);
    } else {
        figures_json_heading(json, first->profile);
    }
    json_array(json, "runs");
    for (size_t i = 0; i < diff->runs->count[side]; i++) {
        json_object(json, NULL);
        json_string(json, "name", first[i].name);
        json_double(json, "weight", wholes[i].self);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void json_gate(struct json *json, const struct diff_answer *answer)
{
    json_object(json, "gate");
    json_string(json, "verdict", answer->verdict->passes ? "pass" : "fail");
    json_string(json, "reason", figures_text(json->out, &answer->verdict->reason));
    json_double(json, "fail_above", answer->fail_above);
    json_bool(json, "shares_only", answer->diff->options.shares_only);
    json_end_object(json);
}

void print_diff_json(struct output *out, const struct diff_answer *answer)
{
    const struct diff *diff = answer->diff;
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_side(&json, diff, BEFORE);
    json_side(&json, diff, AFTER);
    json_string(&json, "by", DIFF_KEY_NAMES[diff->options.key]);
    json_string(&json, "compared", diff->options.compared == DIFF_TOTAL ? "total" : "self");
    json_double(&json, "change", diff->all.excess);
    json_test(&json, diff, &diff->all);
    json_double(&json, "drift", diff->drift.typical);
    if (answer->verdict)
        json_gate(&json, answer);
    json_array(&json, "functions");
    for (size_t i = 0; i < figures_rows(answer->limit, 0, diff->rows.count); i++)
        json_row(&json, diff, &diff->rows.items[i]);
    json_end_array(&json);
    json_end_object(&json);
}
