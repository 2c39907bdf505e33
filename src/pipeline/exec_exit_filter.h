/* During an exec or an exit, the kernel still reports registers of memory that is gone. Such
 * samples are `kernel_only`, not `broken`. */
#pragma once

#include "profile/profile.h"

/* The most frames that a walk from such stale registers gives. */
enum { MOST_STALE_FRAMES = 2 };

bool kernel_function_replaces_memory(const char *name);

/* For a source whose kernel symbols come after its samples: once the kernel's frames are
 * symbolized, makes such samples `kernel_only`, as a pipeline does by itself if it has the symbols
 * in time. */
bool profile_drop_stale_frames(struct profile *profile, struct error *err);
