/* How well a profile was recorded. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct walk_counts {
    uint64_t samples;
    uint64_t ends[WALK_END_COUNT]; /* they add up to `samples` */
    uint64_t guessed;
};

void walk_counts_add(struct walk_counts *counts, enum walk_end end, bool guessed, uint64_t samples);

/* What shares are taken of: the samples that have a user context. */
static inline uint64_t walk_counts_whole(const struct walk_counts *counts)
{
    return counts->samples - counts->ends[WALK_KERNEL_ONLY];
}

/* Appends such as "99.8% complete, 0.2% truncated, 0.0% broken", and the other kinds if there are
 * any. */
void walk_counts_describe(const struct walk_counts *counts, struct buffer *text);

struct loss_totals {
    uint64_t lost;
    int64_t throttled_ns;
};

struct loss_totals profile_loss_totals(const struct profile *profile);

/* Its file was not at hand, so it has no names, and `problem` says why. */
static inline bool module_is_missing(const struct module *module)
{
    return module->problem && module->flags & MODULE_FILE_OFFSETS &&
           !(module->flags & MODULE_HAS_SYMBOLS);
}

/* NULL if there is none. */
const struct module *profile_first_missing_module(const struct profile *profile);
