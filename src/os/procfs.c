#include "os/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/dir.h"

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

enum { LARGEST_ID = 1 << 22 /* the kernel's PID_MAX_LIMIT */ };

long kernel_setting(const char *name, long otherwise)
{
    char path[128];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    SCOPED(buffer) text = {0};
    return kernel_file_read(&text, AT_FDCWD, path) ? strtol(buffer_text(&text), NULL, 10)
                                                   : otherwise;
}

int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0
               ? used.tv_sec * NS_PER_SECOND + used.tv_nsec
               : -1;
}

int64_t reaped_children_cpu_ns(pid_t pid)
{
    SCOPED(buffer) text = {0};
    int64_t user = 0, system = 0;
    /* A thread's file has these too, and is quicker: it does not add up the threads. */
    if (thread_file_read(&text, pid, pid, "stat")) {
        stat_text_number(buffer_text(&text), STAT_CHILDREN_USER_TICKS, &user);
        stat_text_number(buffer_text(&text), STAT_CHILDREN_SYSTEM_TICKS, &system);
    }
    return multiply_saturating(add_saturating(user, system), NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

void id_list_fini(struct id_list *list)
{
    vector_fini(&list->ids);
}

bool id_list_has(const struct id_list *list, int id)
{
    for (size_t i = 0; i < list->ids.count; i++)
        if (list->ids.items[i] == id)
            return true;
    return false;
}

bool id_list_read_folder(struct id_list *list, const char *path)
{
    SCOPED(dir_listing) folder;
    bool ok = dir_listing_init(&folder, AT_FDCWD, path);
    for (const struct dirent *entry; ok && (entry = dir_listing_next(&folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            ok = vector_push(&list->ids, (int)strtol(entry->d_name, NULL, 10));
    return ok;
}

bool id_list_read_file(struct id_list *list, int folder_fd, const char *path)
{
    SCOPED(buffer) text = {0};
    if (!kernel_file_read(&text, folder_fd, path))
        return false;
    for (char *next = (char *)text.bytes; isdigit((unsigned char)*next); next += *next != '\0') {
        long first = strtol(next, &next, 10);
        long last = *next == '-' ? strtol(next + 1, &next, 10) : first;
        if (last > LARGEST_ID || list->ids.count > LARGEST_ID) {
            errno = ERANGE;
            return false;
        }
        for (long id = first; id <= last; id++)
            if (!vector_push(&list->ids, (int)id))
                return false;
    }
    return true;
}
