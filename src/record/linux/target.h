/* Points a sampler at what is to be recorded. */
#pragma once

#include "record/linux/kernel_files.h"
#include "record/linux/sampler.h"
#include "record/linux/temporary_cgroup.h"

/* All zeros before target_init(). */
struct target {
    struct buffer description;
    int64_t start_ns;       /* no sample is earlier */
    VECTOR(int) pidfds;     /* the recording ends once all have exited, if there are any */
    struct id_list running; /* processes that were there before it */
    bool follows_threads;   /* each new thread starts a period of its own */
    struct temporary_cgroup *cgroup;
    struct error no_cgroup; /* why a child has none */
};

/* Sampling has begun when this returns; a child's begins by its exec. */
bool target_init(struct target *target, struct sampler *sampler,
                 const struct linux_options *options, struct error *err);
void target_fini(struct target *target);
