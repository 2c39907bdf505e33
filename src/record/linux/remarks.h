/* What a recording says about itself: how it was made, and what it lacks. */
#pragma once

#include "record/linux/intake.h"
#include "record/linux/target.h"

/* Sets the profile's facts, and gives the event that the samples belong to. */
event_id remarks_describe(struct profile *profile, const struct sampler *sampler,
                          const struct target *target, const struct linux_options *options);

/* At the end of each interval. Each caveat becomes a note in the profile and a warning. */
void remarks_conclude(struct recording *recording, const struct sampler *sampler,
                      const struct target *target, const struct intake *intake,
                      uint64_t lost_task_records);
