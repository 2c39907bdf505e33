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

void service_cache_fini(struct service_cache *cache)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&cache->units, entry));)
        free(entry->pointer);
    map_fini(&cache->units);
}

/* If memory runs out, the process is just not cached. */
static void cache_unit(struct service_cache *cache, pid_t pid, const char *unit)
{
    struct map_entry *entry = map_put(&cache->units, (uint64_t)pid);
    if (entry) {
        free(entry->pointer);
        entry->pointer = strdup(unit);
    }
}

/* Drops exited processes from the cache, but not at once: one may still have samples in the next
 * interval. */
static void evict_exited(struct services *services)
{
    struct service_cache kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&services->cache->units, entry));) {
        pid_t pid = (pid_t)entry->key;
        bool matters =
            map_find(&services->units, entry->key) || kill(pid, 0) == 0 || errno != ESRCH;
        if (matters && entry->pointer)
            cache_unit(&kept, pid, entry->pointer);
    }
    service_cache_fini(services->cache);
    *services->cache = kept;
}

bool services_init(struct services *services, struct profile *profile,
                   const struct profile *recorded, struct service_cache *cache, struct error *err)
{
    services->profile = profile;
    services->cache = cache;
    for (size_t id = 1; id < recorded->processes.count; id++) {
        const struct process *process = &recorded->processes.items[id];
        struct map_entry *entry = map_put(&services->parents, (uint64_t)process->pid);
        if (!entry)
            return fail_memory(err);
        entry->number = (uint64_t)process->parent_pid;
    }
    return true;
}

void services_fini(struct services *services)
{
    if (services->cache)
        evict_exited(services);
    map_fini(&services->parents);
    map_fini(&services->units);
}

/* NULL if the process is gone, and was never seen alive. */
static const struct map_entry *known_unit(struct services *services, pid_t pid)
{
    struct map_entry *entry = map_find(&services->units, (uint64_t)pid);
    if (entry)
        return entry;
    SCOPED(buffer) name = {0};
    if (read_unit(pid, &name))
        cache_unit(services->cache, pid, buffer_text(&name));
    const char *unit = map_pointer(&services->cache->units, (uint64_t)pid);
    if (unit && (entry = map_put(&services->units, (uint64_t)pid)))
        entry->number = profile_intern_string(services->profile, unit);
    return entry;
}

/* A process that came and went was most likely where its nearest living ancestor is. */
static string_id unit_of(struct services *services, pid_t pid)
{
    for (unsigned generation = 0; generation < MOST_GENERATIONS; generation++) {
        const struct map_entry *unit = known_unit(services, pid);
        if (unit)
            return (string_id)unit->number;
        const struct map_entry *parent = map_find(&services->parents, (uint64_t)pid);
        if (!parent || parent->number <= PID_OF_INIT)
            break;
        pid = (pid_t)parent->number;
    }
    return 0;
}

string_id services_name(struct services *services, process_id id)
{
    const struct process *process = &services->profile->processes.items[id];
    if (!process->pid)
        return profile_intern_string(services->profile, KERNEL);
    string_id unit = unit_of(services, process->pid);
    if (unit)
        return unit;
    return process->name ? process->name
                         : profile_intern_string(services->profile, SERVICE_UNKNOWN);
}
