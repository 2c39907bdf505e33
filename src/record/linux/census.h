/*
 * Which processes the trace has been told about. One that turns up unannounced, because it was
 * moved into the cgroup or its records were lost, is looked up in /proc.
 */
#pragma once

#include "base/map.h"
#include "trace/trace.h"

/* Set `trace`, and leave the rest zero. Without memory, a process is only looked up again. */
struct census {
    struct trace *trace;
    struct map known; /* a set of PIDs */
    size_t additions; /* since the last sweep */
    bool was_denied;  /* the mappings of some process */
};

void census_fini(struct census *census);

/* Looks the process up unless it is known. False if nothing can be learnt of it. */
bool census_require(struct census *census, int32_t pid);

/* The trace has had all of this process's records. */
void census_add(struct census *census, int32_t pid);
void census_forget(struct census *census, int32_t pid);
void census_forget_all(struct census *census);
