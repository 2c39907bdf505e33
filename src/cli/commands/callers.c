/* cairn callers: who calls one function, and what it calls. */
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "query/calls.h"
#include "query/filter/pattern.h"
#include "query/flat_profile.h"

enum side { CALLERS, CALLEES };
static const char *const SIDES[] = {"callers", "callees"};

struct answer {
    const struct profile *profile;
    struct tally_row function;
    struct cost whole;
    const struct tally *calls; /* of all functions */
};

/* The function at that end of a call, if the one asked about is at the other; or 0. */
static function_id end_of(const struct answer *answer, const struct tally_row *call, enum side side)
{
    const function_id ends[] = {call_caller(call), call_callee(call)};
    return ends[!side] == answer->function.id ? ends[side] : 0;
}

static void json_calls(struct json *json, const struct answer *answer, enum side side,
                       uint64_t limit)
{
    json_array(json, SIDES[side]);
    for (size_t i = 0, count = 0; i < answer->calls->rows.count; i++) {
        const struct tally_row *call = &answer->calls->rows.items[i];
        if (!end_of(answer, call, side) || (limit && count++ >= limit))
            continue;
        json_object(json, NULL);
        figures_json_function(json, answer->profile, end_of(answer, call, side));
        json_bool(json, "inlined", call->inlined);
        figures_json_weight(json, "weight", answer->profile, call->total.weight);
        json_int(json, "samples", (int64_t)call->total.count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_json(struct output *out, const struct answer *answer, uint64_t limit)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    figures_json_heading(&json, answer->profile);
    json_object(&json, "function");
    figures_json_function(&json, answer->profile, answer->function.id);
    figures_json_costs(&json, answer->profile, answer->function.self, answer->function.total);
    json_end_object(&json);
    json_calls(&json, answer, CALLERS, limit);
    json_calls(&json, answer, CALLEES, limit);
    json_end_object(&json);
}

struct printer {
    const struct answer *answer;
    struct table table;
    struct labeller labeller;
    size_t most_rows;     /* on each side */
    size_t rows, printed; /* on both */
};

static void printer_fini(struct printer *printer)
{
    table_fini(&printer->table);
    labeller_fini(&printer->labeller);
}

/* A `function` of 0 gives a row without a name. */
static void add_row(struct printer *printer, const char *role, struct cost cost, const char *indent,
                    function_id function, const char *mark)
{
    const struct answer *answer = printer->answer;
    const struct profile *profile = answer->profile;
    struct table *table = &printer->table;
    table_cell(table, role);
    figures_cells(table, profile, cost, answer->whole);
    table_cell(table, cost_share(cost, answer->function.total).text);
    table_cellf(table, "%s%s%s", indent,
                function ? labeller_name(&printer->labeller, function) : "", mark);
    table_cell(table, profile_module_name(profile, profile->functions.items[function].module));
}

static void add_calls(struct printer *printer, enum side side)
{
    const struct tally *calls = printer->answer->calls;
    size_t count = 0;
    for (size_t i = 0; i < calls->rows.count; i++) {
        const struct tally_row *call = &calls->rows.items[i];
        function_id function = end_of(printer->answer, call, side);
        if (function && count++ < printer->most_rows)
            add_row(printer, count > 1 ? "" : SIDES[side], call->total, "  ", function,
                    call->inlined && function == call_callee(call) ? " [i]" : "");
    }
    printer->rows += count;
    printer->printed += MIN(count, printer->most_rows);
}

static void print_table(struct output *out, const struct answer *answer, uint64_t limit)
{
    static const struct table_column COLUMNS[] = {
        {"", ALIGN_LEFT},         {"Of all"}, {""}, {"Of it"}, {"Function", ALIGN_SHRINK},
        {"Module", ALIGN_SHRINK}, {0}};
    SCOPED(printer) printer = {
        answer, {COLUMNS}, {answer->profile}, figures_row_limit(out, limit, SIZE_MAX)};
    add_calls(&printer, CALLERS);
    add_row(&printer, "total", answer->function.total, "", answer->function.id, "");
    add_row(&printer, "self", answer->function.self, "", 0, "");
    add_calls(&printer, CALLEES);
    figures_print_heading(out, answer->profile);
    output_char(out, '\n');
    table_print(&printer.table, out);
    figures_print_rest(out, printer.printed, printer.rows);
}

static bool run(struct cli *cli, struct error *err)
{
    uint64_t limit = LIMIT_NOT_GIVEN;
    bool json = false;
    const struct option_spec options[] = {
        {"limit", 'n', "ROWS", option_count, &limit, "on each side; 0 for all (30 on a terminal)"},
        {"json", 0, NULL, option_flag, &json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {.detail = DETAIL_SUMS};
    if (!source_parse(&source, cli, options, err) || !cli_expect_operands(cli, 1, SIZE_MAX, err))
        return false;
    AUTO(profile) *profile = source_load(&source, cli, 1, err);
    SCOPED(tally) calls = {0};
    struct answer answer = {profile, .calls = &calls};
    function_id function;
    if (!profile || !pattern_resolve_function(profile, cli->operands[0], &function, err) ||
        !flat_profile_row(&answer.function, &answer.whole, profile, function, err) ||
        !calls_tally(&calls, profile, err))
        return false;
    (json ? print_json : print_table)(cli->out, &answer, limit);
    return true;
}

const struct command command_callers = {
    .name = "callers",
    .rank = 50,
    .operands = "FUNCTION [FILE...]",
    .summary = "Show who calls a function, and what it calls",
    .details = "FUNCTION is an exact name, or else a glob. Among functions of one name, pick one\n"
               "with NAME@FILE, NAME@MODULE or NAME#N.\n\n"
               "  cairn callers malloc\n"
               "  cairn callers init@parser.c\n",
    .run = run,
};
