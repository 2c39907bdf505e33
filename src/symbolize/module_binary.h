/* The code file of a profile's module, on this machine. */
#pragma once

#include "elf/binary.h"
#include "profile/profile.h"

/* Whether the file that binary_find() gave is the one that was sampled. Without a build ID, that
 * takes a file which the user pointed at, or which is older than the end of the recording. */
bool module_matches_binary(const struct profile *profile, const struct module *module,
                           const struct binary *binary, const struct code_search *search);
/* Finds the file, and fails unless it matches. */
struct binary *module_open_binary(const struct profile *profile, const struct module *module,
                                  const struct binary_options *options, struct error *err);
