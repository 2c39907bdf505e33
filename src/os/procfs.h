/* The small text files of /proc and /sys, and the numbers in them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

/* "/proc/PID/NAME". */
struct proc_path {
    char text[96];
};

struct proc_path proc_path(pid_t pid, const char *name);

/* Each replaces what `text` held, puts a NUL after the bytes, and sets errno. */
bool kernel_file_read(struct buffer *text, int folder_fd, const char *path);
bool process_file_read(struct buffer *text, pid_t pid, const char *name);
bool thread_file_read(struct buffer *text, pid_t pid, pid_t tid, const char *name);

/* Numbered as in proc(5). */
enum stat_field {
    STAT_FLAGS = 9,
    STAT_CHILDREN_USER_TICKS = 16,
    STAT_CHILDREN_SYSTEM_TICKS = 17,
    STAT_START_TICKS = 22,
};

/* From the text of a file `stat`. These two leave `number` alone if it is not there. */
bool stat_text_number(const char *text, enum stat_field field, int64_t *number);

/* From that of a file `status`: the last number on the line of a key such as "Uid:". */
bool status_text_number(const char *text, const char *key, int64_t *number);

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
bool id_list_has(const struct id_list *list, int id);

/* Each appends, and sets errno. */

/* The entries of a folder whose names are numbers. */
bool id_list_read_folder(struct id_list *list, const char *path);
/* Numbers and ranges, as in "0-3,8", or one a line. */
bool id_list_read_file(struct id_list *list, int folder_fd, const char *path);
