/*
 * The processes whose side-band records the pipeline has had. One that is sampled without them,
 * because it was moved into the cgroup or they were lost, is synthesized from /proc.
 */
#pragma once

#include "base/map.h"
#include "pipeline/pipeline.h"

/* Set `pipeline`, and leave the rest zero. Without memory, a process is only looked up again. */
struct known_processes {
    struct pipeline *pipeline;
    struct map known; /* by PID: when its title is next read; or 0 */
    size_t additions; /* since the last sweep */
    bool was_denied;  /* the mappings of some process */
};

void known_processes_fini(struct known_processes *known_processes);

/* Looks the process up unless it is known. False if nothing can be learnt of it. */
bool known_processes_require(struct known_processes *known_processes, int32_t pid);

/* For a process that is active: now and then, reads the title that it may have given itself. */
void known_processes_watch_title(struct known_processes *known_processes, struct task task);

/* The pipeline has had all of this process's records. */
void known_processes_add(struct known_processes *known_processes, int32_t pid);
void known_processes_forget(struct known_processes *known_processes, int32_t pid);
void known_processes_forget_all(struct known_processes *known_processes);
