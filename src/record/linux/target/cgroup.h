/* Cgroups of the hierarchy that perf events follow: version 1's perf_event, or else version 2. */
#pragma once

#include "os/procfs.h"

/* Gives a descriptor of its folder, or -1. `path` is that folder, or a path within the hierarchy as
 * /proc/PID/cgroup shows it. */
int cgroup_open(const char *path, struct error *err);

/* Appends the processes of the cgroup and of all below it, with 0 for each that is in another
 * PID namespace. Sets errno if some may be missing, as in a threaded cgroup. */
bool cgroup_list_processes(struct id_list *pids, int cgroup_fd);
