#include "os/kernel_numbers.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "os/clock.h"
#include "os/dir.h"
#include "os/procfs.h"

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
