/* Makes a profile smaller, for a question that needs no single samples. */
#pragma once

#include "profile/profile.h"

/* Adds up rows that differ only in time, CPU and thread, and gives their memory back. Afterwards
 * the profile answers only questions about stacks, processes, events and labels. */
bool profile_condense(struct profile *profile, struct error *err);
