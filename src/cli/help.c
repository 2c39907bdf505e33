#include "cli/help.h"

#include <string.h>

enum { HELP_COLUMN = 28, HELP_WIDTH = 80 };

void help_print_program(struct output *out, const struct command *const *commands, size_t count)
{
    output_text(out,
                "Cairn is a sampling profiler. It shows where CPU time, waiting and memory go, in\n"
                "native code, Python, Java, JavaScript and firmware.\n\n"
                "Usage: cairn COMMAND [OPTION...] [OPERAND...]\n\n"
                "  cairn record -- ./program     records to profile.cairn\n"
                "  cairn report                  shows where the time went\n"
                "  cairn view                    shows it as a flame graph, in the browser\n\n"
                "Commands:\n");
    for (unsigned rank = 0; rank <= UINT8_MAX; rank++)
        for (size_t i = 0; i < count; i++)
            if (commands[i]->rank == rank)
                output_printf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    output_text(out,
                "\n`cairn COMMAND --help` explains one; `cairn --version` gives the version.\n");
}

/* Fills lines with the words of `length` bytes of text. The cursor is at `column`. */
static void print_filled(struct output *out, const char *text, size_t length, size_t column,
                         size_t indent)
{
    bool line_has_words = false;
    for (const char *end = text + length; text < end; text += strspn(text, " \n")) {
        size_t word = strcspn(text, " \n");
        if (line_has_words ? column + 1 + word > HELP_WIDTH : column && column + 2 > indent) {
            output_char(out, '\n');
            column = 0;
            line_has_words = false;
        }
        size_t gap = line_has_words ? 1 : indent - column;
        output_printf(out, "%*s%.*s", (int)gap, "", (int)word, text);
        column += gap + word;
        text += word;
        line_has_words = true;
    }
    output_char(out, '\n');
}

static void print_details(struct output *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (!length || *text == ' ') {
            output_printf(out, "%.*s\n", (int)length, text);
        } else {
            while (text[length] && !strchr(" \n", text[length + 1]))
                length += 1 + strcspn(text + length + 1, "\n");
            print_filled(out, text, length, 0, 0);
        }
        text += length + (text[length] == '\n');
    }
}

static void print_option(struct output *out, const struct option_spec *option)
{
    SCOPED(buffer) head = {0};
    if (option->letter)
        buffer_printf(&head, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(&head, "      --%s", option->name);
    if (option->values)
        buffer_printf(&head, " %s", option->values);
    output_buffer(out, &head);
    print_filled(out, option->help, strlen(option->help), head.size, HELP_COLUMN);
}

void help_print_command(struct output *out, const struct command *command,
                        const struct option_group *groups)
{
    output_printf(out, "Usage: cairn %s [OPTION...] %s\n\n%s.\n", command->name, command->operands,
                  command->summary);
    if (command->details) {
        output_char(out, '\n');
        print_details(out, command->details);
    }
    if (strstr(command->operands, "[FILE...]"))
        print_details(out,
                      "\nFILE is profile.cairn by default. It may be perf.data or another "
                      "tool's profile, a folder, or - for standard input. Several are merged.");
    for (; groups->options; groups++) {
        if (groups->options->name)
            output_printf(out, "\n%s:\n", groups->title);
        for (const struct option_spec *option = groups->options; option->name; option++)
            print_option(out, option);
    }
}
