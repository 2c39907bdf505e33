/* The errors for a command or an option that does not exist, with what was probably wanted. */
#pragma once

#include "cli/options.h"

/* Both are false, with a usage error. */
bool advice_refuse_command(const char *typed, const struct command *const *commands, size_t count,
                           struct error *err);
bool advice_refuse_option(const char *typed, const struct command *command,
                          const struct option_group *groups, struct error *err);
