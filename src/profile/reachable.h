/* Symbolizing a location again leaves its earlier frames and functions in the tables,
 * unreachable. */
#pragma once

#include "profile/profile.h"

/* For each function, whether some location's frames hold it. The caller frees the answer; NULL when
 * memory runs out. */
bool *profile_functions_in_use(const struct profile *profile);
