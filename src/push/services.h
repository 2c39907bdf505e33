/*
 * Which systemd service a process belongs to, looked up in /proc at the end of an interval. Most
 * short processes have exited by then, so their service is that of their nearest living ancestor.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "profile/profile.h"

#define SERVICE_UNKNOWN "unknown"

/* Appends the systemd service that a cgroup's path lies in, less any instance: "getty". False if
 * there is none. */
bool service_of_cgroup(const char *path, struct buffer *name);

/* Appends that of a process, or else the process's own name; nothing if it is gone. */
void service_of_pid(pid_t pid, struct buffer *name);

/* Where processes were at the end of earlier intervals, for the one in which they exit. All zeros
 * is empty. */
struct service_cache {
    struct map units; /* by PID: a name on the heap */
};

void service_cache_fini(struct service_cache *cache);

/* For the processes of a profile that has just been recorded on this machine. */
struct services {
    struct profile *profile;     /* borrowed; the names are added to its strings */
    struct service_cache *cache; /* borrowed */
    struct map parents;          /* by PID */
    struct map units;            /* by PID: a string_id, which is 0 outside any service */
};

/* `recorded` is what `profile` was copied from: it has the ancestors without samples too. */
bool services_init(struct services *services, struct profile *profile,
                   const struct profile *recorded, struct service_cache *cache, struct error *err);
/* Evicts from the cache the processes that have exited, and were not looked up this time. */
void services_fini(struct services *services);

/* Its systemd service; or "kernel"; or else its own name. */
string_id services_name(struct services *services, process_id id);
