/* cairn annotate: one function's cost by source line, or by instruction. */
#include "base/text.h"
#include "cli/annotate/annotate_function.h"
#include "cli/input_options.h"
#include "query/filter/pattern.h"
#include "query/flat_profile.h"

/* The kernel and generated code have neither lines nor a file. */
static bool find_hottest(const struct profile *profile, function_id *function, struct error *err)
{
    SCOPED(tally) tally = {0};
    if (!flat_profile(&tally, profile, FLAT_FUNCTION, err))
        return false;
    tally_sort(&tally, TALLY_BY_SELF);
    for (size_t i = 0; i < tally.rows.count && !*function; i++)
        if (tally.rows.items[i].kind == CODE_USER || tally.rows.items[i].kind == CODE_MANAGED)
            *function = tally.rows.items[i].id;
    return *function || fail(err, "no sample lies in the program's own code; record for longer");
}

/* `cairn annotate run.cairn` names no function, but `cairn annotate main` does, whatever files
 * there are. */
static bool names_function(const struct cli *cli)
{
    const char *first = cli->operands[0];
    return first && !text_equal(first, "-") && (source_is_absent(first) || !strpbrk(first, "./"));
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(open_options) source = {.detail = DETAIL_SUMS};
    struct annotate_request request = {.context = DEFAULT_CONTEXT_LINES, .search = &source.search};
    const struct option_spec options[] = {
        {"asm", 0, NULL, option_flag, &request.instructions, "show each instruction"},
        {"context", 'C', "LINES", option_count, &request.context,
         "of source around each line with a cost (4)"},
        source_dir_spec(&source),
        {"json", 0, NULL, option_flag, &request.json, "print JSON"},
        {0},
    };
    if (!source_parse(&source, cli, options, err))
        return false;
    bool has_name = names_function(cli);
    AUTO(profile) *profile = source_load(&source, cli, has_name, err);
    SCOPED(annotation) annotation = {.profile = profile};
    return profile &&
           (has_name
                ? pattern_resolve_function(profile, cli->operands[0], &annotation.function, err)
                : find_hottest(profile, &annotation.function, err)) &&
           annotation_init(&annotation, err) && annotate_function(&annotation, &request, cli, err);
}

const struct command command_annotate = {
    .name = "annotate",
    .rank = 70,
    .operands = "[FUNCTION] [FILE...]",
    .summary = "Show a function's cost by source line or by instruction",
    .details =
        "Self is what was sampled at a line; Total adds what the line calls or inlines. The\n"
        "functions that are inlined in FUNCTION follow it, each with its own lines. Without\n"
        "FUNCTION it takes the hottest.\n\n"
        "  cairn annotate parse_request\n"
        "  cairn annotate --asm 'hash_*'\n",
    .run = run,
};
