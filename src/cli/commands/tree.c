/* cairn tree: the call tree, from the top or from the bottom. */
#include <math.h>

#include "cli/input_options.h"
#include "cli/tree_output.h"
#include "query/filter/pattern.h"

#define DEFAULT_THRESHOLD_PERCENT 1.0

/* In the order of enum grouping. */
static const char *const GROUPINGS[] = {"none", "process", "thread", NULL};
enum { GROUPING_NOT_GIVEN = GROUP_THREAD + 1 };

struct request {
    struct option_choice grouping;
    double threshold_percent; /* negative if it was not given */
    uint64_t depth;
    bool invert, merge, fold_recursion, json;
};

static bool build(struct call_tree *graph, const struct profile *profile,
                  const struct request *request, const struct open_options *source,
                  const struct cli *cli, struct error *err)
{
    bool reroots = source->selection.focus.count && !request->invert;
    AUTO_FREE bool *focus =
        reroots ? pattern_mark_functions(profile, source->selection.focus, err) : NULL;
    enum grouping usual =
        (reroots || request->invert) && !request->merge ? GROUP_NONE : GROUP_PROCESS;
    struct call_tree_options options = {
        .grouping =
            request->grouping.chosen == GROUPING_NOT_GIVEN ? usual : request->grouping.chosen,
        .merge_names = request->merge,
        .fold_recursion = request->fold_recursion,
        .focus = focus,
        .monitor = cli->monitor,
    };
    return (focus || !reroots) && call_tree_init(graph, profile, &options, err);
}

static bool print(struct output *out, const struct profile *profile, const struct call_tree *graph,
                  const struct request *request, struct error *err)
{
    double usual = request->json ? 0 : DEFAULT_THRESHOLD_PERCENT;
    double percent = request->threshold_percent < 0 ? usual : request->threshold_percent;
    SCOPED(call_tree) inverted = {0};
    struct tree_view view = {
        .profile = profile,
        .graph = request->invert ? &inverted : graph,
        .limits = {fabs((double)graph->nodes.items[0].total.weight) * percent / 100,
                   request->depth},
        .inverted = request->invert,
        .merged = request->merge,
    };
    if (request->invert && !call_tree_init_inverted(&inverted, graph, view.limits, err))
        return false;
    return (request->json ? tree_print_json : tree_print_text)(out, &view, err);
}

static bool run(struct cli *cli, struct error *err)
{
    struct request request = {.grouping = {GROUPINGS, GROUPING_NOT_GIVEN}, .threshold_percent = -1};
    const struct option_spec options[] = {
        {"invert", 0, NULL, option_flag, &request.invert, "innermost functions first"},
        {"threshold", 0, "PERCENT", option_percent, &request.threshold_percent,
         "leave out smaller branches (1; with --json, 0)"},
        {"depth", 0, "FRAMES", option_positive, &request.depth, "go no deeper"},
        {"fold-recursion", 0, NULL, option_flag, &request.fold_recursion,
         "show a function once on each path"},
        {"group", 0, "LEVEL", option_choice, &request.grouping,
         "above the functions: none, process or thread"},
        {"merge", 0, NULL, option_flag, &request.merge, "join processes and threads of one name"},
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {0};
    if (!source_parse(&source, cli, options, err))
        return false;
    source.detail = request.grouping.chosen == GROUP_THREAD ? DETAIL_THREADS : DETAIL_PROCESSES;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    SCOPED(call_tree) graph = {0};
    return profile && build(&graph, profile, &request, &source, cli, err) &&
           print(cli->out, profile, &graph, &request, err);
}

const struct command command_tree = {
    .name = "tree",
    .rank = 40,
    .operands = "[FILE...]",
    .summary = "Show the call tree",
    .details =
        "A sole callee stands straight below its caller; only forks are indented. [i] marks\n"
        "inlined code, [k] the kernel's and [j] a JIT's. With --focus the tree starts at\n"
        "that function, whoever called it.\n\n"
        "  cairn tree --threshold 5\n"
        "  cairn tree --invert --depth 4\n"
        "  cairn tree --focus parse_request --fold-recursion\n",
    .run = run,
};
