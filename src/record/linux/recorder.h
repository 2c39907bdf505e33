/* Samples processes of this machine, through perf events. */
#pragma once

#include "record/linux/events/linux_options.h"
#include "record/linux/target/workload.h"
#include "record/recording.h"

/* A source, as in recording.h. It returns when the recording is over or the target has exited, and
 * leaves the child for the caller to wait for. It runs one thread of its own meanwhile. */
bool linux_record(struct recording *recording, const struct linux_options *options,
                  struct error *err);
