/* What /proc tells about a running process, and the way to its files. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/task.h"

/* A descriptor of its root folder, or -1 if it has gone or is closed to Cairn. */
int proc_root(int32_t pid);

/* Likewise, but -1 too if that is Cairn's own. */
int proc_foreign_root(int32_t pid);

/* Whether a root folder is Cairn's own, in the same mount namespace. */
bool proc_root_is_own(int root_fd);

/* The ways to open a mapped file, most reliable first: map_files, root and exe in /proc/PID. */
enum file_route { ROUTE_MAPPING, ROUTE_ROOT, ROUTE_PROGRAM, ROUTE_COUNT };

/* A descriptor of a regular file with the mapping's inode, or -1. Its build ID is not compared. */
int proc_open(int32_t pid, const struct mmap_event *mapping, enum file_route route);

/* The same, by the first route that leads to it. */
int proc_open_by_any_route(int32_t pid, const struct mmap_event *mapping);

/* The same, by the path under a root folder, which is -1 for Cairn's own. */
int open_mapped_path(int root_fd, const struct mmap_event *mapping);

/* False unless all of it could be read. The process goes on running. */
bool proc_read_memory(int32_t pid, uint64_t runtime_addr, void *to, size_t size);

struct proc_owner {
    uid_t uid;
    int32_t own_pid; /* in its own PID namespace */
};

bool proc_read_owner(int32_t pid, struct proc_owner *owner);

/* When it started, since the Unix epoch; 0 if it has gone. */
int64_t proc_wall_start_ns(int32_t pid);
