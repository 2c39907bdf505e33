/* Which service a process belongs to. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "profile/profile.h"

/* Each of these appends a name and is true, or leaves `name` alone. */

/* The systemd service that a cgroup's path lies in, less any instance: "getty". */
bool service_of_cgroup(const char *path, struct buffer *name);
/* That of a running process, or else the process's own name. */
bool service_of_pid(pid_t pid, struct buffer *name);

/* For the processes of a profile that has just been recorded on this machine. */
struct services {
    struct profile *profile; /* borrowed; the names are added to its strings */
    struct map parents;      /* by PID */
    struct map units;        /* by PID: a string_id, which is 0 outside any service */
};

bool services_init(struct services *services, struct profile *profile, struct error *err);
void services_fini(struct services *services);

/* Its systemd service; or "kernel"; or else its own name. */
string_id services_name(struct services *services, process_id id);
