/* Why hot code has no names. A live view leaves no file of which `cairn info` could be asked. */
#pragma once

#include "base/map.h"
#include "base/monitor.h"
#include "profile/profile.h"

/* Warns of each module whose nameless code took much of an interval, unless `explained`, which
 * starts as all zeros and stays small, has it. */
void nameless_explain(const struct profile *profile, struct map *explained,
                      const struct monitor *monitor);
