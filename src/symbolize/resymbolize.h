#pragma once

#include "base/monitor.h"
#include "elf/search/code_search.h"
#include "profile/profile.h"

/* Symbolizes again the user modules of a loaded profile that lack lines, where `search` or
 * debuginfod now has more. Unless one of the two is given, it takes only those of
 * MODULE_IMAGE_OFFSETS, which nobody has looked for. A module never loses names by it. */
bool profile_resymbolize(struct profile *profile, const struct code_search *search,
                         const struct monitor *monitor, struct error *err);
