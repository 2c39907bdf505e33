/*
 * Checksums for the source files of managed frames. No debug information vouches for those, so the
 * process does: for a file that its owner could read, and that has not changed since it started.
 */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/* All zeros is empty. */
struct managed_sources {
    struct map owners; /* by file: the user of the first process to name it, and its start in s */
};

void managed_sources_fini(struct managed_sources *sources);

/* For a new location of a live process. Without memory, its files get no checksum. */
void managed_sources_note(struct managed_sources *sources, const struct profile *profile,
                          location_id location, int32_t pid);

void managed_sources_store_checksums(const struct managed_sources *sources,
                                     struct profile *profile);
