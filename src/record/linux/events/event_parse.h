/* The kernel's generic events, by the names that perf gives them. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Sets `type` and `config`. An unknown name is a usage error. */
bool event_from_name(struct perf_event_attr *attr, const char *name, struct error *err);

/* It counts nanoseconds of CPU time. */
bool event_is_clock(const struct perf_event_attr *attr);

/* It never happens in user code. */
bool event_is_in_kernel(const struct perf_event_attr *attr);
