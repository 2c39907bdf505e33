#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/help.h"
#include "cli/suggestions.h"

enum { OPERAND = 1, MOST_OPTIONS = 96 };

/* getopt_long() is told that all values are optional, so it takes only one that is attached.
 * apply() takes the rest, since an option may have two. */
struct getopt_tables {
    const struct option_spec *specs[MOST_OPTIONS], *by_letter[UINT8_MAX + 1];
    struct option longs[MOST_OPTIONS + 1];
    char letters[3 * MOST_OPTIONS + 3];
};

static void fill_tables(struct getopt_tables *tables, const struct option_group *groups)
{
    char *letters = strchr(tables->letters, '\0');
    for (size_t i = 0; groups->options; groups++) {
        for (const struct option_spec *spec = groups->options; spec->name; spec++, i++) {
            if (i == MOST_OPTIONS) /* on every run of that command, so no test misses it */
                abort();
            tables->specs[i] = tables->by_letter[(uint8_t)spec->letter] = spec;
            tables->longs[i] = (struct option){spec->name, optional_argument};
            if (spec->letter)
                letters += sprintf(letters, spec->values ? "%c::" : "%c", spec->letter);
        }
    }
}

static bool apply(const struct option_spec *option, char *const *arguments, struct error *err)
{
    if (!option->values && optarg)
        return fail_usage(err, "--%s takes no value; leave out '%s'", option->name, optarg);
    if (!option->values)
        return option->parse(NULL, option->target, err);
    for (const char *word = option->values; word; word = strchr(word + 1, ' ')) {
        if (!optarg && !arguments[optind])
            return fail_usage(err, "--%s lacks a value; give it %s", option->name, option->values);
        if (!option->parse(optarg ? TAKE(optarg) : arguments[optind++], option->target, err))
            return fail_in(err, "--%s", option->name);
    }
    return true;
}

static bool help_or_refuse(const struct cli *cli, const struct option_group *groups,
                           const char *typed, struct error *err)
{
    if (!text_equal(typed, "--help") && !text_equal(typed, "-h"))
        return advice_refuse_option(typed, cli->command, groups, err);
    help_print_command(cli->out, cli->command, groups);
    if (output_flush(cli->out, err))
        exit(EXIT_SUCCESS);
    return false;
}

bool cli_parse_groups(struct cli *cli, const struct option_group *groups, struct error *err)
{
    struct getopt_tables tables = {.letters = {cli->command->runs_program ? '+' : '-', ':'}};
    fill_tables(&tables, groups);
    cli->operands = cli->argv + 1; /* they move down over the options already parsed */
    optind = 0;
    for (int found, i = 0;;) {
        char *typed = cli->argv[optind ? optind : 1];
        if ((found = getopt_long(cli->argc, cli->argv, tables.letters, tables.longs, &i)) == -1)
            break;
        const struct option_spec *spec = found ? tables.by_letter[found] : tables.specs[i];
        if (found == OPERAND)
            cli->operands[cli->operand_count++] = typed;
        /* An abbreviation is refused: a later option could make it ambiguous. */
        else if (!spec || (!found && !text_starts_with(typed + 2, spec->name)))
            return help_or_refuse(cli, groups, typed, err);
        else if (!apply(spec, cli->argv, err))
            return false;
    }
    while ((cli->operands[cli->operand_count] = cli->argv[optind++]))
        cli->operand_count++;
    return true;
}

bool cli_expect_operands(const struct cli *cli, size_t least, size_t most, struct error *err)
{
    if (cli->operand_count >= least && cli->operand_count <= most)
        return true;
    return fail_usage(err, "too %s operands; call it as `cairn %s %s`",
                      cli->operand_count < least ? "few" : "many", cli->command->name,
                      cli->command->operands);
}
