/* Puts profiles together. */
#pragma once

#include "profile/profile.h"

/* Adds the samples of `from`, and only what they reach, to `into`. Times are aligned by the wall
 * clock. Processes and threads that agree in id, name and start are the same ones. */
bool profile_merge(struct profile *into, const struct profile *from, struct error *err);

/* A profile that many are merged into, each at a cost that follows its own size. All zeros is none.
 */
struct merged {
    struct profile *profile;
    struct hash_index processes, threads; /* of its first rows */
};

void merged_fini(struct merged *merged);

/* As profile_merge(). It takes over `part`. */
bool merged_take(struct merged *merged, struct profile *part, struct error *err);

/* A copy without the rows that no sample reaches. */
struct profile *profile_copy(const struct profile *profile, struct error *err);

/* An empty profile for the same source to go on in. It has the same events under the same ids,
 * with nothing counted, and the first so many properties. */
struct profile *profile_sequel(const struct profile *profile, size_t properties, struct error *err);
