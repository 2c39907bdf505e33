/* Removes frames from a profile's stacks, so that their callers are charged. */
#pragma once

#include "profile/profile.h"

struct pruning {
    const bool *functions; /* by id; may be NULL */
    bool inlined, kernel;
    bool native;   /* all but managed frames and markers */
    bool plumbing; /* see interpreter_frames.h */
};

/* A stack with no frame left becomes "[no stack]". */
bool profile_prune(struct profile *profile, const struct pruning *pruning, struct error *err);
