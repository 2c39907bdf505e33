/* Readable names for C++ and Rust functions. */
#pragma once

#include "profile/profile.h"

/* Sets the shown name of each such function: without return type, parameters, hash or long template
 * lists, but for as much of them as tells it from the others in this profile. */
bool profile_shorten_names(struct profile *profile, struct error *err);
