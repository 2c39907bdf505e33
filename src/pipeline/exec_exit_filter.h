/* During an exec or an exit, the kernel still reports registers of memory that is gone. Such
 * samples are `kernel_only`, not `broken`. */
#pragma once

#include "profile/profile.h"

/* No walk from such registers gets further. */
enum { MOST_STALE_FRAMES = 2 };

bool kernel_function_replaces_memory(const char *name);

/* For a source whose kernel symbols come after its samples: once the kernel's frames are
 * symbolized, makes such samples `kernel_only`, as a trace does by itself if it has the symbols in
 * time. */
bool profile_drop_stale_frames(struct profile *profile, struct error *err);
