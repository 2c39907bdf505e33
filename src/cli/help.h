/* The texts of --help. */
#pragma once

#include "cli/options.h"

void help_print_program(struct output *out, const struct command *const *commands, size_t count);
void help_print_command(struct output *out, const struct command *command,
                        const struct option_group *groups);
