/*
 * Which systemd service and container a process belongs to, looked up in /proc at the end of an
 * interval. Most short processes have exited by then, so they count as their nearest living
 * ancestor.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "os/container.h"
#include "profile/profile.h"

#define SERVICE_UNKNOWN "unknown"

/* Appends the systemd service that a cgroup's path lies in, less any instance: "getty". False if
 * there is none. */
bool service_of_cgroup(const char *path, struct buffer *name);

/* Appends that of a process, or else the process's own name; nothing if it is gone. */
void service_of_pid(pid_t pid, struct buffer *name);

/* For a series of intervals that are recorded on this machine. All zeros is a new one. */
struct services {
    struct string_pool texts;
    struct map cgroups;   /* by PID: the text of its file `cgroup`, as an id in `texts` */
    struct map looked_up; /* the PIDs for which that has been read in this interval */
    struct map parents;   /* by PID */
};

void services_fini(struct services *services);

/* `recorded` is the whole interval: it has the ancestors without samples too. */
bool services_begin_interval(struct services *services, const struct profile *recorded,
                             struct error *err);
void services_end_interval(struct services *services);

/* A process's systemd service; or "kernel"; or else its own name. Interned in `profile`. */
string_id services_name(struct services *services, struct profile *profile, process_id id);

struct container services_container(struct services *services, const struct profile *profile,
                                    process_id id);
