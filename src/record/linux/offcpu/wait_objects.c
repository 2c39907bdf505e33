#include "record/linux/offcpu/wait_objects.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/procfs.h"
#include "process/proc_access.h"

static struct proc_path descriptor_path(int32_t pid, int fd)
{
    char name[32];
    snprintf(name, sizeof name, "fd/%d", fd);
    return proc_path(pid, name);
}

/* Its whole path, if the descriptor is still that file's. */
static void put_file(struct buffer *name, const struct wait_object *object, int32_t pid)
{
    char path[PATH_MAX] = "";
    struct stat status;
    struct proc_path link = descriptor_path(pid, object->fd);
    if (*object->name != '[' && stat(link.text, &status) == 0 && status.st_ino == object->id &&
        readlink(link.text, path, sizeof path - 1) > 0)
        buffer_put_text(name, path);
    else
        buffer_printf(name, "%.*s", OBJECT_NAME_BYTES, object->name);
}

/* False for a socket that has only a number. */
static bool put_socket(struct buffer *name, const struct wait_object *object)
{
    char address[INET6_ADDRSTRLEN];
    if (object->port && object->is_listening)
        buffer_printf(name, "socket listening on port %u", object->port);
    else if (object->port && inet_ntop(object->family, object->name, address, sizeof address))
        buffer_printf(name, object->family == AF_INET6 ? "socket to [%s]:%u" : "socket to %s:%u",
                      address, object->port);
    else if (object->family == AF_UNIX && *object->name)
        buffer_printf(name, "socket %.*s", OBJECT_NAME_BYTES, object->name);
    return name->size;
}

bool wait_object_name(struct buffer *name, const struct wait_object *object, int32_t pid,
                      struct pipeline *pipeline)
{
    static const char *const PLAIN[UINT8_MAX + 1] = {
        [OBJECT_SLEEP] = "sleep", [OBJECT_SIGNAL] = "signal", [OBJECT_SEVERAL] = "descriptors"};
    uint64_t id = object->id;
    buffer_clear(name);
    if (object->kind == OBJECT_FILE) {
        put_file(name, object, pid);
        return *object->name != '[';
    }
    if (object->kind == OBJECT_PATH) {
        buffer_printf(name, "%.*s", OBJECT_NAME_BYTES, object->name);
        return true;
    }
    if (object->kind == OBJECT_SOCKET && put_socket(name, object))
        return true;
    if (object->kind == OBJECT_SOCKET || object->kind == OBJECT_PIPE)
        buffer_printf(name, "%s:[%" PRIu64 "]", object->kind == OBJECT_PIPE ? "pipe" : "socket",
                      id);
    else if (object->kind == OBJECT_LOCK && !pipeline_name_data(pipeline, pid, id, name))
        buffer_printf(name, "lock %#" PRIx64, id);
    else if (object->kind == OBJECT_CHILD)
        buffer_printf(name, (int32_t)id > 0 ? "child %d" : "any child", (int32_t)id);
    else if (object->kind == OBJECT_SEMAPHORE)
        buffer_printf(name, "semaphore %d", (int32_t)id);
    else if (PLAIN[object->kind])
        buffer_put_text(name, PLAIN[object->kind]);
    return false;
}

static void describe_descriptor(struct wait_object *object, int32_t pid)
{
    static const char ANONYMOUS[] = "anon_inode:";
    char path[PATH_MAX] = "";
    struct stat status;
    struct proc_path link = descriptor_path(pid, object->fd);
    object->kind = OBJECT_NONE;
    if (readlink(link.text, path, sizeof path - 1) <= 0 || stat(link.text, &status) != 0)
        return;
    object->id = status.st_ino;
    object->kind = S_ISSOCK(status.st_mode)          ? OBJECT_SOCKET
                   : text_starts_with(path, "pipe:") ? OBJECT_PIPE
                                                     : OBJECT_FILE;
    if (object->kind == OBJECT_FILE)
        snprintf(object->name, sizeof object->name, "%.*s", OBJECT_NAME_BYTES - 1,
                 text_starts_with(path, ANONYMOUS) ? path + strlen(ANONYMOUS)
                                                   : text_base_name(path));
}

void wait_object_from_proc(struct wait_object *object, int32_t pid, const char *call)
{
    char *next;
    long number = strtol(call, &next, 10);
    uint64_t first = strtoull(next, &next, 16), second = strtoull(next, NULL, 16);
    *object = (struct wait_object){.fd = (int32_t)first};
    object->kind = wait_object_of_call(number, first, second, &object->id);
    if (object->kind == OBJECT_DESCRIPTOR ||
        (object->kind == OBJECT_POLLED &&
         proc_read_memory(pid, first, &object->fd, sizeof object->fd)))
        describe_descriptor(object, pid);
    else if (object->kind == OBJECT_PATH) /* a read that passes the last page keeps its start */
        proc_read_memory(pid, object->id, object->name, sizeof object->name);
    else if (object->kind > OBJECT_DESCRIPTOR)
        object->kind = OBJECT_SEVERAL;
}
