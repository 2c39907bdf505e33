/* Finds the allocators of a recording's target, and puts probes on those that need them. */
#pragma once

#include "pipeline/overhead.h"
#include "record/linux/heap/heap_probes.h"
#include "record/linux/target/attach.h"

/* All zeros at first, but for the first three members. */
struct probe_targets {
    uint64_t period;
    struct instruments *instruments; /* borrowed; it is told of each probe */
    struct code_search search;
    struct heap_probes *probes; /* NULL while none is needed */
};

/* Of the process at a place in the target. `*is_probed` stays false if it has no allocator whose
 * name is known, or has gone. An error's message is only the reason. */
bool probe_running_process(struct probe_targets *targets, const struct target *target, size_t place,
                           bool *is_probed, struct error *err);

enum command_allocator {
    ALLOCATOR_SHARED,  /* or nothing is known of it */
    ALLOCATOR_PRIVATE, /* of a dynamic program, which preloading reaches only in part */
    ALLOCATOR_PROBED,  /* of a static program */
};

/* Likewise for a command that is about to start `program`, if that is static. */
bool probe_command(struct probe_targets *targets, const struct target *target, const char *program,
                   enum command_allocator *found, struct error *err);
