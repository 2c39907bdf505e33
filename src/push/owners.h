/*
 * The service and process that each sample is pushed under. A server keeps a series for each set of
 * labels, and has no use for PIDs. So the first process of each service, container and name stands
 * for all of them.
 */
#pragma once

#include "base/numbering.h"
#include "push/labels.h"
#include "push/services.h"

struct owner {
    thread_id thread; /* one of the process that stands for all */
    uint32_t service; /* its number */
    string_id container_id, pod_uid;
    bool is_known;
};

/* The caller may set the first two, and leaves the rest zero. */
struct owners {
    bool by_container, by_command_line; /* processes that differ in these stay apart */

    string_id *containers;     /* as recorded, by process */
    struct numbering services; /* of id_pair(name, container) */
    struct map first_threads;  /* by id_pair(a service's number, a process's name) */
    VECTOR(struct owner) of_process;
};

/* Finds the owner of each sampled process. Without a service among the labels, each has its own.
 * It clears the profile's PIDs, and the names of processes if there is a label for them. */
bool owners_init(struct owners *owners, struct profile *profile, const struct labels *labels,
                 struct services *services, struct error *err);
void owners_fini(struct owners *owners);

static inline const struct owner *owner_of(const struct owners *owners,
                                           const struct profile *profile, thread_id thread)
{
    return &owners->of_process.items[profile->threads.items[thread].process];
}

static inline const char *owners_service_name(const struct owners *owners,
                                              const struct profile *profile, size_t service)
{
    return profile_text(profile, pair_high(owners->services.keys.items[service]));
}
