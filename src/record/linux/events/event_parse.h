/* Events by the names that perf gives them, and which of them are probes. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

#define CALL_PREFIX "call:"
#define USDT_PREFIX "usdt:"
/* Takes the place of a sampled event where all are probes. */
#define NO_SAMPLED_EVENT "dummy"

/* Whether it names a tracepoint, the calls of a function or a USDT probe. */
bool event_is_probe(const char *name);

/* For the others: "cycles:upp", "r01c2" or "cpu/event=0x3c/u". Sets the type, the configuration,
 * the exclusions and `precise_ip`, which is 0 if the best is to be found. `pmus` is PMU_FOLDER. */
bool event_from_name(struct perf_event_attr *attr, const char *name, const char *pmus,
                     struct error *err);

/* It counts nanoseconds of CPU time. */
bool event_is_clock(const struct perf_event_attr *attr);

/* It never happens in user code. */
bool event_is_in_kernel(const struct perf_event_attr *attr);

bool event_is_dummy(const struct perf_event_attr *attr);
