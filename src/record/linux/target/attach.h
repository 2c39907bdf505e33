/* Finds the target of a recording, and opens an evlist's events on it. */
#pragma once

#include "record/linux/events/evlist.h"
#include "record/linux/target/descendants.h"

/* All zeros before target_init(). */
struct target {
    struct buffer description;
    int64_t start_ns;         /* no sample is earlier */
    struct id_list processes; /* the command, or those that were there before the recording */
    VECTOR(int) pidfds;       /* of those, unless CPUs are sampled; it ends once all have exited */
    pid_t command_pid;        /* or 0 */
    uint64_t cgroup_id;       /* or 0 */
    int cgroup_fd;            /* if there is an ID */
    struct earlier_children left_out;
    size_t given_count;    /* of the processes, those that the user named; they come first */
    struct id_list denied; /* descendants that this user may not sample, and so are left out */
};

/* Finds the processes, so that what is slow to prepare for them can come before the start. */
bool target_init(struct target *target, const struct linux_options *options, struct error *err);
/* Sampling has begun when this returns; a child's begins by its exec. */
bool target_watch(struct target *target, struct evlist *evlist, const struct linux_options *options,
                  struct error *err);
void target_fini(struct target *target);
