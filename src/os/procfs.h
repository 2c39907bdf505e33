/* The small text files of /proc and /sys. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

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
