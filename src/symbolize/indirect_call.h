/* What a loaded profile's code files say about its calls. */
#pragma once

#include "base/monitor.h"
#include "profile/profile.h"

/* Whether the call that returns to `site` goes through a pointer. False if that cannot be told, as
 * when the file is not at hand. `search` is a struct code_search, or NULL. Each call opens the
 * file, and warns if ENOMEM or EMFILE prevents that. */
bool call_is_through_pointer(const struct profile *profile, location_id site, const void *search,
                             const struct monitor *monitor);
