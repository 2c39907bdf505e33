/* Numbers that /proc and /sys hold. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

/* A number of /proc/sys/kernel. */
long kernel_setting(const char *name, long otherwise);

/* The CPU time of all of a process's threads, past ones too; -1 once it has been reaped. */
int64_t process_cpu_ns(pid_t pid);
/* The CPU time of the descendants that it has waited for, to a clock tick; or 0. */
int64_t reaped_children_cpu_ns(pid_t pid);

/* Process, thread or CPU numbers. All zeros is empty. */
struct id_list {
    VECTOR(int) ids;
};

void id_list_fini(struct id_list *list);

/* Each appends, and sets errno. */

/* The entries of a folder whose names are numbers. */
bool id_list_read_folder(struct id_list *list, const char *path);
/* Numbers and ranges, as in "0-3,8", or one a line. */
bool id_list_read_file(struct id_list *list, int folder_fd, const char *path);
