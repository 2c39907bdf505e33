/* Turns an interval into Pyroscope's profiles, by service and type, split to its limits. */
#pragma once

#include "profile/profile.h"
#include "push/body.h"
#include "push/services.h"

/* Takes a settled profile, which is fit only to be freed afterwards. Without a service among the
 * labels, each process goes to its own. Stacks, weights and the names of processes are sent;
 * command lines and the profile's properties are not. */
bool interval_encode(struct profile *profile, struct service_memory *memory, struct bodies *bodies,
                     struct error *err);
