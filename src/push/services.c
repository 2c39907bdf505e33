#include "push/services.h"

#include <errno.h>
#include <signal.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/kernel_tasks.h"
#include "os/procfs.h"

#define SERVICE ".service"
#define KERNEL "kernel"
enum { PID_OF_INIT = 1, MOST_GENERATIONS = 32 };

/* The innermost unit decides: a login's scope may lie in a user's manager, which is a service. */
bool service_of_cgroup(const char *path, struct buffer *name)
{
    AUTO_FREE char *copy = strdup(path);
    const char *unit = "";
    for (char *rest = copy; rest;) {
        const char *part = strsep(&rest, "/");
        if (text_ends_with(part, SERVICE) || text_ends_with(part, ".scope"))
            unit = part;
    }
    if (!text_ends_with(unit, SERVICE))
        return false;
    size_t length = MIN(strlen(unit) - strlen(SERVICE), strcspn(unit, "@"));
    buffer_put(name, unit, length);
    return length > 0;
}

static bool is_kernel_thread(pid_t pid)
{
    SCOPED(buffer) text = {0};
    int64_t flags;
    return process_file_read(&text, pid, "stat") &&
           stat_text_number(buffer_text(&text), STAT_FLAGS, &flags) && (flags & PF_KTHREAD);
}

/* False if the process is gone. */
static bool read_unit(pid_t pid, struct buffer *name)
{
    SCOPED(buffer) text = {0};
    if (!process_file_read(&text, pid, "cgroup") || !text.size)
        return false;
    for (char *rest = (char *)text.bytes; rest;)
        if (service_of_cgroup(strsep(&rest, "\n"), name))
            return true;
    if (is_kernel_thread(pid))
        buffer_put_text(name, KERNEL);
    return true;
}

void service_of_pid(pid_t pid, struct buffer *name)
{
    size_t before = name->size;
    SCOPED(buffer) line = {0};
    if (read_unit(pid, name) && name->size == before && process_file_read(&line, pid, "comm"))
        buffer_put(name, line.bytes, line.size - (line.size > 0));
}

void services_fini(struct services *services)
{
    string_pool_fini(&services->names);
    map_fini(&services->units);
    map_fini(&services->looked_up);
    map_fini(&services->parents);
}

/* If memory runs out, the process goes by its own name. */
static void cache_unit(struct services *services, uint64_t pid, const char *unit)
{
    struct map_entry *entry = map_put(&services->units, pid);
    string_id name;
    if (entry && string_pool_intern(&services->names, unit, strlen(unit), &name))
        entry->number = name;
}

bool services_begin_interval(struct services *services, const struct profile *recorded,
                             struct error *err)
{
    for (size_t id = 1; id < recorded->processes.count; id++) {
        const struct process *process = &recorded->processes.items[id];
        struct map_entry *entry = map_put(&services->parents, (uint64_t)process->pid);
        if (!entry)
            return fail_memory(err);
        entry->number = (uint64_t)process->parent_pid;
    }
    return true;
}

/* An exited process is not evicted at once: it may still have samples in the next interval. */
void services_end_interval(struct services *services)
{
    SCOPED(services) ended = *services;
    *services = (struct services){0};
    for (struct map_entry *unit = NULL; (unit = map_next(&ended.units, unit));)
        if (map_find(&ended.looked_up, unit->key) || kill((pid_t)unit->key, 0) == 0 ||
            errno != ESRCH)
            cache_unit(services, unit->key,
                       string_pool_text(&ended.names, (string_id)unit->number));
}

/* A process that came and went was most likely where its nearest living ancestor is. */
static const char *unit_of(struct services *services, uint64_t pid)
{
    for (unsigned generation = 0; generation < MOST_GENERATIONS; generation++) {
        SCOPED(buffer) name = {0};
        if (!map_find(&services->looked_up, pid) && map_put(&services->looked_up, pid) &&
            read_unit((pid_t)pid, &name))
            cache_unit(services, pid, buffer_text(&name));
        const struct map_entry *unit = map_find(&services->units, pid);
        if (unit)
            return string_pool_text(&services->names, (string_id)unit->number);
        const struct map_entry *parent = map_find(&services->parents, pid);
        if (!parent || parent->number <= PID_OF_INIT)
            break;
        pid = parent->number;
    }
    return "";
}

string_id services_name(struct services *services, struct profile *profile, process_id id)
{
    const struct process *process = &profile->processes.items[id];
    const char *unit = process->pid ? unit_of(services, (uint64_t)process->pid) : KERNEL;
    return !*unit && process->name ? process->name
                                   : profile_intern_string(profile, *unit ? unit : SERVICE_UNKNOWN);
}
