/*
 * The sharing filter, between a profile and all that leaves Cairn: see docs/sharing.md. No writer
 * is reached but through it.
 *
 * It fails closed. A fact or note that sensitivity_of() in sharing.c does not list counts as a
 * command line, and a label of an unknown kind as an object.
 */
#pragma once

#include "profile/profile.h"

/* What is left out unless it is asked for. The values are those of cairn.h. */
enum include {
    INCLUDE_ARGUMENTS = 1,
    INCLUDE_SOURCE = 2,
    INCLUDE_OBJECTS = 4,
    INCLUDE_ALL = 7,
};

/* A copy of a finalized profile that holds only what its samples reach, no kernel address, and of
 * the above only what `include` has. */
struct profile *profile_for_sharing(const struct profile *profile, unsigned include,
                                    struct error *err);
