/* Samples of a core that had nothing to do: it slept, or ran an RTOS's idle task. A label marks
 * them, and not their thread, since an interrupt of the idle task is work. */
#pragma once

#include "profile/profile.h"

/* The note of a profile whose idle time is not known well enough to give a load. */
#define NOTE_NO_LOAD "load"

/* The set of that label alone. */
label_id profile_idle_labels(struct profile *profile);

bool labels_say_idle(const struct profile *profile, label_id set);
