/* Turns an interval into Pyroscope's profiles, by service and type, split to its limits. */
#pragma once

#include "profile/profile.h"
#include "push/body.h"
#include "push/services.h"

/* Takes a finalized profile. Without a service among the labels, each process goes to its own.
 * Stacks, weights and the names of processes are sent, as profile_for_sharing() leaves them, and
 * command lines if `include` has them. The profile's properties are not. */
bool push_encode(const struct profile *recorded, unsigned include, struct services *services,
                 struct bodies *bodies, struct error *err);
