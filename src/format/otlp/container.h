/* The container and the Kubernetes pod that a cgroup's path names. */
#pragma once

/* Each is "" if the path does not tell. */
struct container {
    char id[65];
    char pod_uid[37];
};

/* Takes a path, or the text of /proc/PID/cgroup. Where containers nest, the innermost counts. */
struct container container_of_cgroup(const char *path);
