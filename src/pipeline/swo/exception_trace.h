/*
 * A Cortex-M's exception trace becomes two events: how often each handler was entered, and for how
 * many ticks of the timestamps' clock it ran. A handler that preempts another stands as its callee,
 * so own time leaves nested handlers out and total time has them.
 */
#pragma once

#include "base/map.h"
#include "decode/itm.h"
#include "elf/binary.h"
#include "profile/profile.h"

/* A handler, with those that it has preempted. Node 0 is thread mode. */
struct nesting {
    uint32_t outer;
    uint16_t number, depth;
    uint64_t entries, ticks; /* since the last flush */
};

/* All zeros at first. When memory runs out, `failed` is set and sticks. */
struct exception_trace {
    VECTOR(struct nesting) nodes;
    struct map inner; /* nodes, by the outer one and the number */
    uint32_t active;
    uint32_t timed; /* was active at the last timestamp */
    bool failed;
};

void exception_trace_fini(struct exception_trace *trace);

/* Takes packets of any kind. */
void exception_trace_add(struct exception_trace *trace, struct itm_packet packet);

/* Adds what is new to a profile, in rows that are like `sample` in time and thread. The firmware's
 * vector table names the handlers. */
void exception_trace_flush(struct exception_trace *trace, struct profile *profile,
                           struct binary *firmware, struct sample sample);
