/* What to tell someone who asks for the roots of a profile that shows no event loop. */
#pragma once

#include "analysis/event_loop/roots.h"

/* A clause: the cause, and the cure where there is one. */
const char *why_no_loop(const struct profile *profile, const struct roots *roots);
