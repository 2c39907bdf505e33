/* The options of commands, and the addresses that `cairn symbols --at` reads. No command runs. */
#include "base/text.h"
#include "cli/record/request.h"
#include "cli/symbols/symbols.h"
#include "fuzz/targets.h"
#include "support/c/unit.h"

static bool parse_as_recorder(struct cli *cli, struct error *err)
{
    SCOPED(record_request) request = {0};
    const struct option_spec none[] = {{0}};
    if (!record_request_parse(&request, cli, none, (struct option_group){0}, err))
        return false;
    for (size_t i = 0; i < request.pids.count; i++)
        require(request.pids.items[i] > 0);
    require(request.firmware.ram_start <= request.firmware.ram_end);
    return true;
}

static bool parse_as_reader(struct cli *cli, struct error *err)
{
    SCOPED(open_options) source = {0};
    const struct option_spec options[] = {
        {"limit", 'n', "N", option_count, &(uint64_t){0}},
        {"threshold", 0, "PERCENT", option_percent, &(double){0}},
        source_dir_spec(&source),
        {0},
    };
    return source_parse(&source, cli, options, err) && cli_expect_operands(cli, 0, 2, err);
}

/* Arguments end with a NUL. */
void fuzz_options(struct cursor in)
{
    enum { MOST_ARGUMENTS = 64 };
    SCOPED(buffer) text = {0};
    char *arguments[MOST_ARGUMENTS + 1] = {0}, *next = (char *)fuzz_text(&text, in);
    size_t count = 0;
    for (char *end = next + text.size; next < end && count < MOST_ARGUMENTS;
         next += strlen(next) + 1)
        if (!text_equal(next, "--help") && !text_equal(next, "-h")) /* which would exit */
            arguments[count++] = next;

    bool records = count && text_equal(arguments[0], "record");
    const struct command command = {arguments[0], .operands = "", .runs_program = records};
    struct cli cli = {&command, (int)count, arguments};
    struct error err = {0};
    if (count && (records ? parse_as_recorder : parse_as_reader)(&cli, &err))
        require(cli.operand_count < count && !cli.operands[cli.operand_count]);
    else
        require(!count || err.message[0]);
}

void fuzz_symbols_at(struct cursor in)
{
    AUTO_FD fd = fuzz_file(in);
    AUTO(binary) *binary = binary_open(FUZZ_PROGRAM, NULL, NULL);
    require(binary && dup2(fd, STDIN_FILENO) == STDIN_FILENO);
    SCOPED(buffer) answer = {0};
    AUTO(output) *out = output_to_memory(&answer, NULL);
    const struct symbols_request request = {binary, .json = cursor_left(&in) % 2};
    struct error err = {0};
    require(name_addresses(&(struct cli){.out = out}, &request, &err) || err.message[0]);
}
