/* The limit on what compressed input becomes in memory, where a few bytes can make a whole row. */
#pragma once

#include "format/format.h"

/* What a row of any table is counted as. */
enum { EXPANDED_ROW_BYTES = 64 };

/* Roughly what a profile takes. */
uint64_t expanded_bytes(const struct profile *profile);

/* False if `input` is compressed, and the profile and the reader's `own_bytes` pass the limit. */
bool expansion_check(const struct profile *profile, uint64_t own_bytes, const struct input *input,
                     const struct read_options *options, struct error *err);
