/* The container and the Kubernetes pod that a cgroup's path names. */
#pragma once

#include "base/buffer.h"

/* Each is "" if the path does not tell. */
struct container {
    char id[65];
    char pod_uid[37];
};

/* Takes a path, or the text of /proc/PID/cgroup. Where containers nest, the innermost counts. */
struct container container_of_cgroup(const char *path);

/* Appends the shortest path that names it: "ID", "podUID/ID", "podUID/" or nothing. */
void container_put_path(const struct container *container, struct buffer *path);
