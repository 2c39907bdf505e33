/*
 * Keeps uprobes in the target's processes and in no other. The kernel knows a probe for one process
 * or for all, and cannot hand it down, so each new process is probed as soon as its fork is read.
 */
#pragma once

#include "record/linux/probes/probe_program.h"
#include "record/linux/ring/batch.h"

/* Set the first two, which are borrowed. Once sampling has begun, only the reader thread adds. */
struct probed_processes {
    const struct probe_program *program;
    const struct probe_sites *sites;
    struct map links; /* by PID: a struct id_list */

    /* Any thread may read these. */
    _Atomic int64_t latest_ns; /* the longest that a new process has gone without its probes */
    _Atomic int failure;       /* an errno of one that could not be probed */
};

/* Sets errno. A process that has ended is no failure. */
bool probed_processes_add(struct probed_processes *processes, pid_t pid);
void probed_processes_fini(struct probed_processes *processes);

/* Acts on the forks among the items from `first` on. Without a program it does nothing. */
void probed_processes_follow(struct probed_processes *processes, const struct perf_layout *layout,
                             const struct batch *batch, size_t first);
