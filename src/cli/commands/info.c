/* cairn info: what was recorded, and how well. */
#include "cli/info/info.h"

#include "cli/input_options.h"

enum { DEFAULT_ROWS = 15 };

static void info_fini(struct info *info)
{
    quality_fini(&info->quality);
    overview_fini(&info->overview);
    thread_summary_fini(&info->summary);
}

static bool run(struct cli *cli, struct error *err)
{
    bool as_json = false;
    bool all = false;
    uint64_t limit = DEFAULT_ROWS;
    const struct option_spec options[] = {
        {"limit", 'n', "ROWS", option_count, &limit, "in each table; 0 for all (15)"},
        {"all", 0, NULL, option_flag, &all, "the same as --limit 0"},
        {"json", 0, NULL, option_flag, &as_json, "print JSON, which always lists all"},
        {0},
    };
    SCOPED(open_options) source = {.detail = DETAIL_THREADS};
    if (!source_parse(&source, cli, options, err))
        return false;
    source.warns_of_missing_files = false; /* it lists them */
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    SCOPED(info) info = {profile, cli->out, .most_rows = all || !limit ? UINT64_MAX : limit};
    if (!profile || !overview_init(&info.overview, profile, err) ||
        !quality_init(&info.quality, profile, err) ||
        !thread_summary_init(&info.summary, profile, err))
        return false;
    if (!as_json)
        return info_print_text(&info, err);
    info_print_json(&info);
    return true;
}

const struct command command_info = {
    .name = "info",
    .rank = 20,
    .operands = "[FILE...]",
    .summary = "Show what was recorded, and how well",
    .details = "A stack is complete if its walk reached the entry of its program or thread,\n"
               "truncated if the copy of it ran out, and broken if no rule led on. Shares leave\n"
               "out samples that had no user context (kernel only). Counted is the kernel's own\n"
               "total for the event, which the weight of the samples should come near.\n",
    .run = run,
};
