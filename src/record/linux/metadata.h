/* What a recording says about how it was made. */
#pragma once

#include "profile/profile.h"
#include "record/linux/target/attach.h"

/* Sets the profile's facts, and adds an event for each evsel, in order. Gives the first. */
event_id metadata_describe(struct profile *profile, const struct evlist *evlist,
                           const struct target *target, const struct linux_options *options);
