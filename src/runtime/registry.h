/* All the runtimes that the build has found. */
#pragma once

#include "runtime/runtime.h"

/* Up to a NULL. */
extern const struct runtime *const RUNTIMES[];

/* What the first runtime that knows the build adds to its unwind table; or NULL. */
struct unwind_extension *runtimes_extend(struct binary *binary);
