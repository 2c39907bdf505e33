/* cairn diff: what changed between two sets of runs, and whether it is more than noise. */
#include "base/text.h"
#include "cli/diff/print_diff.h"
#include "cli/input_options.h"
#include "engine/export.h"
#include "engine/open_runs.h"
#include "profile/latency.h"

struct request {
    const struct cli *cli;
    size_t old_count; /* of the operands */
    struct option_choice key;
    const char *page, *title;
    unsigned include;
    uint64_t limit;
    double fail_above; /* there is no gate while it is negative */
    bool has_vs, total, shares_only, json, markdown;
};

static void warn_of_runs(const struct diff *diff, const struct monitor *monitor)
{
    const struct diff_runs *runs = diff->runs;
    for (size_t i = 0; !diff->knows_noise && i < runs->all.count; i++)
        if (!diff_run_knows_counts(&runs->all.items[i]))
            monitor_warn(monitor,
                         "%s does not say how many samples it holds, so no change is taken for "
                         "noise; compare files with counts",
                         runs->all.items[i].name);
    if (diff->is_running && MIN(runs->count[BEFORE], runs->count[AFTER]) > 1 &&
        diff_runs_are_in_blocks(runs))
        monitor_warn(monitor, "one side's runs all came before the other's, so a change in the "
                              "machine can pass for one in the program; record them in turns");
}

static bool write_page(const struct request *request, const struct diff *diff, struct error *err)
{
    const struct html_diff page = {diff->runs, request->shares_only};
    struct write_options options = {
        .title = request->title, .include = request->include, .monitor = request->cli->monitor};
    return engine_write_diff_page(&page, request->page, &options, err);
}

static bool answer(const struct request *request, const struct diff *diff, struct error *err)
{
    bool has_gate = request->fail_above >= 0;
    SCOPED(gate_verdict) verdict = {0};
    if ((has_gate && !gate_verdict_init(&verdict, diff, request->fail_above, err)) ||
        (request->page && !write_page(request, diff, err)))
        return false;
    const struct diff_answer shown = {diff, request->limit, request->fail_above,
                                      has_gate ? &verdict : NULL};
    if (!request->page || !text_equal(request->page, "-"))
        (request->json       ? print_diff_json
         : request->markdown ? print_diff_markdown
                             : print_diff_text)(request->cli->out, &shown);
    return !has_gate || verdict.passes || fail(err, "%s", buffer_text(&verdict.reason));
}

/* Without the heap's events, a run shows its default one. */
static bool check_sites(const struct diff_runs *runs, struct error *err)
{
    const struct profile *profile = runs->all.items[0].profile;
    return !text_equal(profile_text(profile, profile_shown_event(profile)->unit),
                       UNIT_NANOSECONDS) ||
           fail(err, "--by site compares allocations, not time; record with --heap");
}

static bool compare(const struct request *request, const struct open_options *source,
                    struct error *err)
{
    const struct cli *cli = request->cli;
    const char *const *paths = (const char *const *)cli->operands;
    const struct word_list sides[] = {
        {paths, request->old_count},
        {paths + request->old_count, cli->operand_count - request->old_count}};
    const struct diff_options options = {
        request->key.chosen, request->total ? DIFF_TOTAL : DIFF_SELF, request->shares_only};
    SCOPED(diff_runs) runs = {0};
    SCOPED(diff) diff = {0};
    if (!engine_open_runs(&runs, sides, source, options.key == DIFF_BY_ROOT, err) ||
        (options.key == DIFF_BY_SITE && !check_sites(&runs, err)) ||
        !diff_init(&diff, &runs, options, err))
        return false;
    warn_of_runs(&diff, cli->monitor);
    return answer(request, &diff, err);
}

static bool option_vs(const char *text, void *target, struct error *err)
{
    struct request *request = target;
    if (request->has_vs)
        return fail_usage(err, "--vs is given twice; a diff has two sides");
    request->old_count = request->cli->operand_count;
    return option_flag(text, &request->has_vs, err);
}

static bool check_request(const struct request *request, struct error *err)
{
    const struct cli *cli = request->cli;
    size_t pipes = 0;
    if (!cli_expect_operands(cli, 2, request->has_vs ? SIZE_MAX : 2, err))
        return false;
    if (!request->old_count || request->old_count == cli->operand_count)
        return fail_usage(err, "--vs needs a run on each side; call it as `cairn diff OLD... --vs "
                               "NEW...`");
    for (size_t i = 0; i < cli->operand_count; i++)
        pipes += text_equal(cli->operands[i], "-");
    if (pipes > 1)
        return fail_usage(err, "standard input can be only one of OLD and NEW; name a file");
    return !(request->json && request->markdown) ||
           fail_usage(err, "--json and --markdown exclude each other; leave one out");
}

/* Sites, waits and spans have events of their own. */
static bool select_events(struct selection *selection, enum diff_key key, struct error *err)
{
    selection->shows_heap = key == DIFF_BY_SITE && !selection->events.count;
    if (key != DIFF_BY_WAIT && key != DIFF_BY_SPAN)
        return true;
    if (selection->events.count)
        return fail_usage(err, "--by %s chooses its own event; leave out --event",
                          DIFF_KEY_NAMES[key]);
    return option_word(key == DIFF_BY_WAIT ? EVENT_WAITING : EVENT_SPANS, &selection->events, err);
}

static enum detail detail_of(const struct request *request)
{
    if (request->key.chosen == DIFF_BY_WAIT || request->key.chosen == DIFF_BY_SPAN)
        return DETAIL_SAMPLES;
    if (request->key.chosen == DIFF_BY_ROOT)
        return DETAIL_WEIGHTS | DETAIL_TIMELINE;
    return DETAIL_WEIGHTS | (request->page ? DETAIL_THREADS : DETAIL_PROCESSES);
}

static bool run(struct cli *cli, struct error *err)
{
    struct request request = {cli, .old_count = 1, .key = {DIFF_KEY_NAMES},
                              .limit = LIMIT_NOT_GIVEN, .fail_above = -1};
    const struct option_spec options[] = {
        {"vs", 0, NULL, option_vs, &request, "stands between the old runs and the new"},
        {"by", 0, "KEY", option_choice, &request.key,
         "function, module, line, root; site of the heap, wait, or span for its length"},
        {"total", 0, NULL, option_flag, &request.total, "compare total cost in place of self cost"},
        {"fail-above", 0, "PERCENT", option_percent, &request.fail_above,
         "exit with 1 if a cost grew, beyond noise, by more than this share of the old total"},
        {"shares-only", 0, NULL, option_flag, &request.shares_only,
         "do not fail on growth that all functions share"},
        {"limit", 'n', "ROWS", option_count, &request.limit, "0 for all (30 on a terminal)"},
        {"output", 'o', "PAGE", option_text, &request.page, "write a differential flame graph too"},
        {"title", 0, "TEXT", option_text, &request.title, "for that page"},
        include_spec(&request.include),
        {"markdown", 0, NULL, option_flag, &request.markdown, "print Markdown, for a pull request"},
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {0};
    if (!source_parse(&source, cli, options, err) || !check_request(&request, err) ||
        !select_events(&source.selection, request.key.chosen, err))
        return false;
    source.output = request.page;
    source.detail = detail_of(&request);
    return compare(&request, &source, err);
}

const struct command command_diff = {
    .name = "diff",
    .rank = 90,
    .operands = "OLD NEW | OLD... --vs NEW...",
    .summary = "Show what changed, and whether it is more than noise",
    .details =
        "Functions are matched by name across rebuilds. A * marks a change that is beyond\n"
        "noise, allowing for the number of functions compared. With several runs a side, noise\n"
        "includes how much they differ, and each change has an interval. Each file is a run,\n"
        "in a folder too; a folder of intervals is one.\n\n"
        "  cairn diff profile.cairn.old profile.cairn\n"
        "  cairn diff -o change.html main.cairn branch.cairn\n"
        "  cairn diff --fail-above 2 --markdown main-*.cairn --vs branch-*.cairn\n",
    .run = run,
};
