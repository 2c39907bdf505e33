/* Seeded profiles that use every part of the model, and a way to compare two of them. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Adds samples, with whatever they refer to. */
void random_profile_grow(struct profile *profile, uint64_t *seed, size_t samples);

/* Appends one line that says all about a sample without any id. */
void spell_sample(const struct profile *profile, size_t row, struct buffer *text);

/* Appends every sample so, in row order. */
void spell_samples(const struct profile *profile, struct buffer *text);
