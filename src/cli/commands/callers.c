/* cairn callers: who calls one function, and what it calls. */
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "query/calls.h"
#include "query/filter/pattern.h"
#include "query/flat_profile.h"

struct answer {
    const struct profile *profile;
    struct tally_row function;
    struct cost whole;
    struct call_list callers, callees;
};

static void json_calls(struct json *json, const struct answer *answer, bool callers, uint64_t limit)
{
    struct call_list list = callers ? answer->callers : answer->callees;
    json_array(json, callers ? "callers" : "callees");
    for (size_t i = 0; i < list.count && (!limit || i < limit); i++) {
        const struct call *call = &list.items[i];
        json_object(json, NULL);
        figures_json_function(json, answer->profile, callers ? call->caller : call->callee);
        json_bool(json, "inlined", call->inlined);
        figures_json_weight(json, "weight", answer->profile, call->cost.weight);
        json_int(json, "samples", (int64_t)call->cost.count);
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
    json_calls(&json, answer, true, limit);
    json_calls(&json, answer, false, limit);
    json_end_object(&json);
}

static void add_row(struct table *table, const struct answer *answer, const char *role,
                    struct cost cost, const char *name, const char *module)
{
    table_cell(table, role);
    figures_cells(table, answer->profile, cost, answer->whole);
    table_cell(table, cost_share(cost, answer->function.total).text);
    table_cell(table, name);
    table_cell(table, module);
}

static void add_function(struct table *table, const struct answer *answer, const char *role,
                         struct call call, struct labeller *labeller)
{
    const struct profile *profile = answer->profile;
    function_id id = !call.caller || call.caller == answer->function.id ? call.callee : call.caller;
    SCOPED(buffer) name = {0};
    buffer_printf(&name, "%s%s%s", call.caller ? "  " : "", labeller_name(labeller, id),
                  call.inlined && id == call.callee ? " [i]" : "");
    add_row(table, answer, role, call.cost, buffer_text(&name),
            profile_module_name(profile, profile->functions.items[id].module));
    table->text.failed |= name.failed;
}

static size_t add_calls(struct table *table, const struct answer *answer, const char *role,
                        struct call_list list, size_t count, struct labeller *labeller)
{
    for (size_t i = 0; i < count; i++)
        add_function(table, answer, i ? "" : role, list.items[i], labeller);
    return count;
}

static void print_table(struct output *out, const struct answer *answer, uint64_t limit)
{
    static const struct table_column COLUMNS[] = {
        {"", ALIGN_LEFT},         {"Of all"}, {""}, {"Of it"}, {"Function", ALIGN_SHRINK},
        {"Module", ALIGN_SHRINK}, {0}};
    SCOPED(table) table = {.columns = COLUMNS};
    SCOPED(labeller) labeller = {.profile = answer->profile};
    size_t printed = add_calls(&table, answer, "callers", answer->callers,
                               figures_row_limit(out, limit, answer->callers.count), &labeller);
    add_function(&table, answer, "total",
                 (struct call){.callee = answer->function.id, .cost = answer->function.total},
                 &labeller);
    add_row(&table, answer, "self", answer->function.self, "", "");
    printed += add_calls(&table, answer, "callees", answer->callees,
                         figures_row_limit(out, limit, answer->callees.count), &labeller);
    figures_print_heading(out, answer->profile);
    output_char(out, '\n');
    table_print(&table, out);
    figures_print_rest(out, printed, answer->callers.count + answer->callees.count);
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
    SCOPED(open_options) source = {0};
    if (!source_parse(&source, cli, options, err) || !cli_expect_operands(cli, 1, SIZE_MAX, err))
        return false;
    AUTO(profile) *profile = source_load(&source, cli, 1, err);
    struct answer answer = {.profile = profile};
    SCOPED(calls) calls = {0};
    function_id function;
    if (!profile || !pattern_resolve_function(profile, cli->operands[0], &function, err) ||
        !flat_profile_row(&answer.function, &answer.whole, profile, function, err) ||
        !calls_init(&calls, profile, err))
        return false;
    answer.callers = calls_to(&calls, answer.function.id);
    answer.callees = calls_from(&calls, answer.function.id);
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
