/* For the formats that compilers and linkers optimise by. */
#pragma once

#include "format/format.h"
#include "pgo/sampled_module.h"

/* Chooses the module, finds the very file that was sampled, and reads its samples, of which there
 * are some. Warns of what the output will lack. Finish `module` either way. */
bool open_optimized_module(struct sampled_module *module, const struct profile *profile,
                           const struct write_options *options, const char *format_name,
                           struct error *err);
