/* cairn symbols: the functions of one binary, or the names of addresses in it. */
#include "cli/symbols/symbols.h"

#include "cli/input_options.h"

static bool parse(struct symbols_request *request, bool *at, struct code_search *search,
                  struct cli *cli, struct error *err)
{
    const struct option_spec options[] = {
        {"at", 0, NULL, option_flag, at, "name the hexadecimal ELF addresses on standard input"},
        {"no-inline", 0, NULL, option_flag, &request->no_inline, "--at: leave inlined frames out"},
        {"no-demangle", 0, NULL, option_flag, &request->no_demangle, "show linkage names"},
        {"json", 0, NULL, option_flag, &request->json, "print JSON"},
        {0},
    };
    struct search_specs specs = search_options_specs(search);
    specs.options[SEARCH_SPEC_ELF].help =
        "a debug file or an unstripped copy of ELF, whatever its name";
    const struct option_group groups[] = {
        {"Options", options}, {"Finding code", specs.options}, {0}};
    return cli_parse_groups(cli, groups, err) &&
           cli_expect_operands(cli, 1, *at ? SIZE_MAX : 2, err);
}

static bool run(struct cli *cli, struct error *err)
{
    struct symbols_request request = {0};
    bool at = false;
    SCOPED(open_options) reading = {.guards_output = true};
    if (!parse(&request, &at, &reading.search, cli, err))
        return false;
    if (!engine_guard_input(&reading, cli->operands[0], err))
        return false;
    AUTO(debug_server) *server = debug_server_new(cli->monitor);
    struct binary_options options = {reading.search, cli->monitor, server};
    AUTO(binary) *binary = request.binary = binary_open(cli->operands[0], &options, err);
    if (!binary)
        return false;
    if (at)
        return name_addresses(cli, &request, err);
    if (server && !binary_has_symbols(binary))
        binary_fetch_debug_file(binary);
    return list_functions(cli, &request, cli->operands[1], err);
}

const struct command command_symbols = {
    .name = "symbols",
    .rank = 120,
    .operands = "ELF [PATTERN]",
    .summary = "List a binary's functions, or name addresses in it",
    .details =
        "Each line has a function's address, its size in bytes, and its name. PATTERN is an\n"
        "exact name, or else a prefix, or else a glob. With --at, addresses may also follow\n"
        "ELF; each gets its source line and inlined frames, innermost first.\n\n"
        "  cairn symbols /lib/x86_64-linux-gnu/libc.so.6 'mem*chr'\n"
        "  echo 0x1a40 | cairn symbols --at ./server\n",
    .run = run,
};
