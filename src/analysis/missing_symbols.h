/* Why hot code has no symbols. The user would otherwise get bare addresses, and no hint. */
#pragma once

#include "base/map.h"
#include "base/monitor.h"
#include "profile/profile.h"

/* For a live view, which leaves no file of which `cairn info` could be asked. Warns of each module
 * whose nameless code took much of an interval, unless `explained`, which starts as all zeros and
 * stays small, has it. */
void missing_symbols_explain(const struct profile *profile, struct map *explained,
                             const struct monitor *monitor);

/* Warns of the first module that is in many samples and whose file was not at hand. */
bool missing_symbols_warn_of_file(const struct profile *profile, const struct monitor *monitor,
                                  struct error *err);
