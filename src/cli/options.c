#include "cli/options.h"

#include "base/text.h"
#include "cli/advice.h"
#include "cli/help.h"

struct parser {
    struct cli *cli;
    const struct option_group *groups;
    char **next;
};

/* By long name, or else by letter. */
static const struct option_spec *find_option(const struct option_group *groups, const char *name,
                                             size_t length, char letter)
{
    for (; groups->options; groups++)
        for (const struct option_spec *option = groups->options; option->name; option++)
            if (name ? strncmp(option->name, name, length) == 0 && !option->name[length]
                     : option->letter == letter)
                return option;
    return NULL;
}

static bool refuse_unknown(const struct parser *parser, const char *argument, struct error *err)
{
    return advice_refuse_option(argument, parser->cli->command, parser->groups, err);
}

/* `attached` is a value in the same argument as the option, or NULL. */
static bool apply(struct parser *parser, const struct option_spec *option, const char *attached,
                  struct error *err)
{
    if (!option->values && attached)
        return fail_usage(err, "--%s takes no value; leave out '%s'", option->name, attached);
    if (!option->values)
        return option->parse(NULL, option->target, err);
    for (const char *word = option->values; word; word = strchr(word + 1, ' ')) {
        if (!attached && !*parser->next)
            return fail_usage(err, "--%s lacks a value; give it %s", option->name, option->values);
        if (!option->parse(attached ? TAKE(attached) : *parser->next++, option->target, err)) {
            error_prefix(err, "--%s", option->name);
            return false;
        }
    }
    return true;
}

static bool parse_long(struct parser *parser, const char *argument, struct error *err)
{
    const char *name = argument + 2;
    size_t length = strcspn(name, "=");
    const struct option_spec *option = find_option(parser->groups, name, length, 0);
    if (!option)
        return refuse_unknown(parser, argument, err);
    return apply(parser, option, name[length] ? name + length + 1 : NULL, err);
}

static bool parse_letters(struct parser *parser, const char *argument, struct error *err)
{
    for (const char *letter = argument + 1; *letter; letter++) {
        const struct option_spec *option = find_option(parser->groups, NULL, 0, *letter);
        if (!option)
            return refuse_unknown(parser, argument, err);
        if (option->values)
            return apply(parser, option, letter[1] ? letter + 1 : NULL, err);
        if (!apply(parser, option, NULL, err))
            return false;
    }
    return true;
}

static bool parse_option(struct parser *parser, const char *argument, struct error *err)
{
    if (text_equal(argument, "--help") || text_equal(argument, "-h")) {
        help_print_command(parser->cli->out, parser->cli->command, parser->groups);
        if (!output_flush(parser->cli->out, err))
            return false;
        exit(EXIT_SUCCESS);
    }
    return (argument[1] == '-' ? parse_long : parse_letters)(parser, argument, err);
}

bool cli_parse_groups(struct cli *cli, const struct option_group *groups, struct error *err)
{
    struct parser parser = {cli, groups, cli->arguments};
    cli->operands = cli->arguments; /* they move down over the options already parsed */
    cli->operand_count = 0;
    for (bool options_ended = false; *parser.next;) {
        char *argument = *parser.next++;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            cli->operands[cli->operand_count++] = argument;
            options_ended |= cli->command->runs_program;
        } else if (text_equal(argument, "--")) {
            options_ended = true;
        } else if (!parse_option(&parser, argument, err)) {
            return false;
        }
    }
    cli->operands[cli->operand_count] = NULL;
    return true;
}

bool cli_parse(struct cli *cli, const struct option_spec *options, struct error *err)
{
    const struct option_group groups[] = {{"Options", options}, {0}};
    return cli_parse_groups(cli, groups, err);
}

bool cli_expect_operands(const struct cli *cli, size_t least, size_t most, struct error *err)
{
    if (cli->operand_count >= least && cli->operand_count <= most)
        return true;
    return fail_usage(err, "too %s operands; call it as `cairn %s %s`",
                      cli->operand_count < least ? "few" : "many", cli->command->name,
                      cli->command->operands);
}
