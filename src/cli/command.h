/*
 * One command of the program. Each src/cli/commands/NAME.c defines `const struct command
 * command_NAME`, and the build puts it in the table.
 */
#pragma once

#include "cli/console.h"
#include "io/output.h"

enum { EXIT_USAGE = 2 };

/* One run of a command. */
struct cli {
    const struct command *command;
    int argc;
    char **argv; /* from the command's name on; NULL-terminated */

    /* Filled by cli_parse_groups(). */
    char **operands; /* NULL-terminated */
    size_t operand_count;

    struct output *out; /* standard output; flushed and checked after the command */
    struct console *console;
    const struct monitor *monitor; /* the console's */
    /* The exit status. While it is 0, a failure makes it 1, or 2 for ERROR_USAGE. */
    int status;
};

struct command {
    const char *name;
    uint8_t rank;         /* its place in `cairn --help` */
    const char *operands; /* such as "FUNCTION [FILE...]" */
    const char *summary;  /* one line */
    const char *details;  /* for its --help: paragraphs, and indented lines that stay as they are */
    bool runs_program;    /* the first operand ends the options */
    bool (*run)(struct cli *cli, struct error *err);
};
