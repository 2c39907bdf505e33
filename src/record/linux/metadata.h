/* What a recording says about itself: how it was made, and what it lacks. */
#pragma once

#include "record/linux/demux.h"
#include "record/linux/target/attach.h"
#include "record/recording.h"

/* Sets the profile's facts, and adds an event for each evsel, in order. Gives the first. */
event_id metadata_describe(struct profile *profile, const struct evlist *evlist,
                           const struct target *target, const struct linux_options *options);

/* At the end of each interval, with its counts. Each caveat becomes a note in the profile and a
 * warning. */
void metadata_conclude(struct recording *recording, const struct evlist *evlist,
                       const struct target *target, const struct demux *demux,
                       const struct evlist_counts *counts);
