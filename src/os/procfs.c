#include "os/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"

enum { READ_BYTES = 4096, STAT_NAME = 2 };

bool kernel_file_read(struct buffer *text, int folder_fd, const char *path)
{
    buffer_clear(text);
    AUTO_FD fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
    for (uint8_t *room; fd >= 0 && (room = buffer_reserve(text, READ_BYTES));) {
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, room, READ_BYTES));
        if (size <= 0) {
            *room = '\0';
            return size == 0;
        }
        text->size += (size_t)size;
    }
    return false;
}

struct proc_path proc_path(pid_t pid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

bool process_file_read(struct buffer *text, pid_t pid, const char *name)
{
    return kernel_file_read(text, AT_FDCWD, proc_path(pid, name).text);
}

bool thread_file_read(struct buffer *text, pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return kernel_file_read(text, AT_FDCWD, path);
}

bool stat_text_number(const char *text, enum stat_field field, int64_t *number)
{
    const char *next = strrchr(text, ')'); /* the name may hold anything */
    for (unsigned passed = STAT_NAME; next && passed < field; passed++)
        next = strchr(next + 1, ' ');
    if (next)
        *number = strtoll(next, NULL, 10);
    return next != NULL;
}

bool status_text_number(const char *text, const char *key, int64_t *number)
{
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *tab = memrchr(line, '\t', (size_t)(end - line));
        if (tab && text_starts_with(line, key)) {
            *number = strtoll(tab, NULL, 10);
            return true;
        }
    }
    return false;
}
