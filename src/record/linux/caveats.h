/* What a recording lacks, and what would get it. Each caveat is a note and a warning. */
#pragma once

#include "record/linux/demux.h"
#include "record/linux/target/attach.h"
#include "record/recording.h"

/* At the end of each interval, with that interval's counts. */
void caveats_note(struct recording *recording, const struct evlist *evlist,
                  const struct target *target, struct demux_gaps gaps,
                  const struct evlist_counts *counts);
