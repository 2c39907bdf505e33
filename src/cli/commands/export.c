/* cairn export: a profile in another tool's format. */
#include "engine/export.h"
#include "base/text.h"
#include "cli/input_options.h"

struct request {
    const char *format, *path;
    struct write_options options;
};

static bool parse(struct request *request, struct open_options *source, struct cli *cli,
                  struct error *err)
{
    SCOPED(buffer) formats = {0};
    format_list_writable(&formats);
    if (formats.failed)
        return fail_memory(err);
    struct write_options *write = &request->options;
    struct option_range range = {0};
    bool no_source = false;
    const struct option_spec options[] = {
        {"format", 'f', "FORMAT", option_text, &request->format, buffer_text(&formats)},
        {"output", 'o', "OUT", option_text, &request->path, "in place of standard output"},
        {"count", 0, NULL, option_flag, &write->count, "numbers of samples in place of weights"},
        {"title", 0, "TEXT", option_text, &write->title, "for formats that show one"},
        include_spec(&write->include),
        {"no-source", 0, NULL, option_flag, &no_source, "leave source text out, even if included"},
        source_dir_spec(source),
        {"module", 0, "PATTERN", option_text, &write->module,
         "for formats that hold one module: this, in place of the main program"},
        {"range", 0, "START END", option_range, &range,
         "gmon: only these hexadecimal addresses, END excluded"},
        {0},
    };
    if (!source_parse(source, cli, options, err))
        return false;
    if (!request->format && (!request->path || text_equal(request->path, "-")))
        request->format = "folded";
    source->output = request->path;
    if (no_source)
        write->include &= ~INCLUDE_SOURCE;
    write->has_range = range.end != 0;
    write->range_start = range.start;
    write->range_end = range.end;
    write->search = source->search;
    write->monitor = cli->monitor;
    return true;
}

/* Left aside in silence, these would pass for a selection. */
static bool check_options(const struct write_options *options, const struct format *format,
                          struct error *err)
{
    if (options->module && !format->one_module)
        return fail_usage(err, "--module is for gmon, llvm-sample, symbol-order and bolt only; "
                               "leave it out, or select with --focus");
    if (options->has_range && !text_equal(format->name, "gmon"))
        return fail_usage(
            err, "--range is for the gmon format only; leave it out, or select with --focus");
    return true;
}

/* In `cairn export flames.svg`, the name was meant for the output. */
static bool check_operands(const struct request *request, const struct cli *cli, struct error *err)
{
    const char *last = cli->operand_count ? cli->operands[cli->operand_count - 1] : NULL;
    if (request->path || !last || !source_is_absent(last) || !format_for_output(NULL, last, NULL))
        return true;
    return fail(err, "there is no file %s to read; to write it, put -o before it", last);
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(open_options) source = {0};
    struct request request = {0};
    if (!parse(&request, &source, cli, err) || !check_operands(&request, cli, err))
        return false;
    const struct format *format = format_for_output(request.format, request.path, err);
    if (!format || !check_options(&request.options, format, err))
        return false;
    AUTO(output) *out = format_create_output(request.path, format->is_private, err);
    if (!out)
        return false;
    if (format->binary && output_is_terminal(out))
        return fail_usage(err,
                          "%s is a binary format, which would garble the terminal; add -o FILE",
                          format->name);
    struct word_list paths;
    return source_paths(&paths, cli, 0, err) &&
           engine_convert(paths, source, format, out, &request.options, err) &&
           output_commit(out, err);
}

const struct command command_export = {
    .name = "export",
    .rank = 110,
    .operands = "[FILE...]",
    .summary = "Write a profile in another format",
    .details =
        "OUT's ending implies FORMAT; with neither, folded stacks are written. An OUT that\n"
        "ends in .gz is gzipped. An export holds only what the selection reaches, no kernel\n"
        "address, and no arguments, source text, paths or peers unless --include asks.\n\n"
        "  cairn export -o flames.svg\n"
        "  cairn export -o profile.pb.gz\n"
        "  cairn export -f folded --count perf.data\n"
        "  cairn export -f llvm-sample -o server.prof\n",
    .run = run,
};
