/* cairn waits: who waited, on what, and who ended the wait. */
#include <math.h>

#include "cli/input_options.h"
#include "cli/report/wait_chains.h"

enum { WAKERS_PRINTED = 3, USUAL_LONGEST = 10 };

struct request {
    uint64_t limit, chain;
    bool longest, json;
};

static void add_waker_cell(struct table *table, const struct wait_summary *summary,
                           const struct wait_group *group, size_t index)
{
    SCOPED(buffer) text = {0};
    if (index < group->waker_count) {
        const struct waker *waker = &group->wakers[index];
        buffer_printf(&text, "%3.0f%% ",
                      100 * share_of((double)waker->weight, (double)group->weight));
        waker_put_name(summary->all, waker, &text);
    }
    table_cell_buffer(table, &text);
}

static void add_rows(struct table *table, const struct wait_summary *summary,
                     const struct wait_group *group)
{
    SCOPED(buffer) place = {0};
    place_forks_spell(&summary->forks, summary->chosen, &group->place, &place);
    table_cell_duration(table, group->weight);
    table_cell(table, quantity_count(llround(group->count)).text);
    table_cell_duration(table, group->max_ns);
    table_cell_buffer(table, &place);
    table_cell(table, profile_text(summary->chosen, group->object));
    add_waker_cell(table, summary, group, 0);
    for (size_t i = 1; i < MIN(group->waker_count, WAKERS_PRINTED) &&
                       group->wakers[i].weight >= group->weight / 100;
         i++) {
        for (const struct table_column *column = table->columns; column[1].title; column++)
            table_cell(table, "");
        add_waker_cell(table, summary, group, i);
    }
}

static void print_groups(struct output *out, const struct wait_summary *summary, uint64_t limit)
{
    static const struct table_column COLUMNS[] = {{"Total"},
                                                  {"Count"},
                                                  {"Longest"},
                                                  {"Function < its callers", ALIGN_SHRINK},
                                                  {"Waited on", ALIGN_SHRINK},
                                                  {"Woken by", ALIGN_SHRINK},
                                                  {0}};
    SCOPED(table) table = {.columns = COLUMNS};
    size_t count = figures_row_limit(out, limit, summary->groups.count);
    for (size_t i = 0; i < count; i++)
        add_rows(&table, summary, &summary->groups.items[i]);
    if (count)
        table_print(&table, out);
    figures_print_rest(out, count, summary->groups.count);
}

static void json_group(struct json *json, const struct wait_summary *summary,
                       const struct wait_group *group)
{
    json_object(json, NULL);
    wait_place_json(json, summary->chosen, &group->place, group->object);
    json_int(json, "count", llround(group->count));
    json_int(json, "weight", group->weight);
    json_int(json, "max_ns", group->max_ns);
    json_array(json, "wakers");
    for (size_t i = 0; i < group->waker_count; i++)
        waker_json(json, NULL, summary->all, &group->wakers[i]);
    json_end_array(json);
    json_end_object(json);
}

static size_t longest_count(const struct wait_summary *summary, uint64_t limit)
{
    return figures_rows(limit, USUAL_LONGEST, summary->singles.count);
}

static bool print_json(struct output *out, const struct wait_summary *summary,
                       const struct request *request, struct error *err)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_int(&json, "blocked", summary->blocked);
    json_int(&json, "runnable", summary->runnable);
    json_array(&json, "waits");
    for (size_t i = 0; i < figures_rows(request->limit, 0, summary->groups.count); i++)
        json_group(&json, summary, &summary->groups.items[i]);
    json_end_array(&json);
    if (request->longest &&
        !longest_waits_json(&json, summary, longest_count(summary, request->limit), err))
        return false;
    json_end_object(&json);
    return true;
}

static bool print_text(struct output *out, const struct wait_summary *summary,
                       const struct request *request, struct error *err)
{
    output_printf(out, "%s blocked, ", quantity_duration((double)summary->blocked).text);
    output_printf(out, "and %s waiting for a CPU\n%s",
                  quantity_duration((double)summary->runnable).text,
                  summary->singles.count ? "\n" : "");
    if (!request->longest) {
        print_groups(out, summary, request->limit);
        return true;
    }
    if (!request->chain)
        longest_waits_print(out, summary, longest_count(summary, request->limit));
    return !summary->singles.count ||
           wait_chain_print(out, summary, MAX(request->chain, 1) - 1, err);
}

/* Most formats add up the samples of a stack. */
static bool has_lengths(const struct single_waits *waits)
{
    for (size_t i = 0; i < waits->rows.count; i++)
        if (waits->rows.items[i].duration_ns)
            return true;
    return false;
}

static bool run(struct cli *cli, struct error *err)
{
    struct request request = {LIMIT_NOT_GIVEN};
    const struct option_spec options[] = {
        {"longest", 0, NULL, option_flag, &request.longest,
         "list single waits, and follow the first one's wakers"},
        {"chain", 0, "N", option_positive, &request.chain, "follow those of the Nth longest"},
        {"limit", 'n', "ROWS", option_count, &request.limit, "0 for all (10 with --longest)"},
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    SCOPED(samples) all_rows = {0};
    SCOPED(open_options) source = {.all_rows = &all_rows};
    if (!source_parse(&source, cli, options, err))
        return false;
    request.longest |= request.chain > 0;
    source.detail = request.longest ? DETAIL_SAMPLES : DETAIL_WEIGHTS;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    if (!profile)
        return false;
    struct profile all = *profile;
    all.samples = all_rows;
    SCOPED(wait_summary) summary = {profile, &all};
    if (!wait_summary_init(&summary, err))
        return false;
    if (!summary.all_waits.rows.count)
        return fail(err, "the profile has no waits; record with --wall");
    if (!has_lengths(&summary.all_waits))
        return fail(err, "the profile has only totals of waiting time, which `cairn report` shows; "
                         "for single waits, give the recording itself");
    if (request.chain > summary.singles.count)
        return fail(err, "--chain: there are only %zu waits; `cairn waits --longest` lists them",
                    summary.singles.count);
    return (request.json ? print_json : print_text)(cli->out, &summary, &request, err);
}

const struct command command_waits = {
    .name = "waits",
    .rank = 85,
    .operands = "[FILE...]",
    .summary = "Show who waited, on what, and who ended the wait",
    .details =
        "It needs a recording made with --wall; wakers also need sudo. A function that waited\n"
        "under several callers has a row for each. Counts of short waits are estimates.\n\n"
        "  cairn waits --no-idle\n"
        "  cairn waits --slower-than 10ms --longest\n"
        "  cairn waits --span handle --slower-than 20ms\n",
    .run = run,
};
