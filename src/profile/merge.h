/* Puts profiles together. */
#pragma once

#include "profile/profile.h"

/* Adds the samples of `from`, and only what they reach, to `into`. Times are aligned by the wall
 * clock. Processes and threads that agree in id, name and start are the same ones. */
bool profile_merge(struct profile *into, const struct profile *from, struct error *err);

/* A copy without the rows that no sample reaches. */
struct profile *profile_copy(const struct profile *profile, struct error *err);

/* An empty profile for the same source to go on in. It has the same events under the same ids,
 * with nothing counted, and the first so many properties. */
struct profile *profile_sequel(const struct profile *profile, size_t properties, struct error *err);
