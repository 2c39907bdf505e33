/* For formats that describe the code of one module. */
#pragma once

#include "query/groups.h"

/* The busiest module that matches the pattern, or without one the main program; 0 on failure.
 * `groups` are by process and stack. `needed_by` names the output in messages. */
module_id choose_module(const struct profile *profile, const struct groups *groups,
                        const char *pattern, const char *needed_by, struct error *err);
