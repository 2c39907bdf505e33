/* Which native frames are a runtime's own loop and call plumbing. In a stack that has managed
 * frames they are hidden by default, so that their cost is that of the managed function. */
#pragma once

#include "profile/profile.h"

bool function_is_plumbing(const struct profile *profile, function_id function);
