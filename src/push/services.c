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

/* Appends the service that the text of a file `cgroup` names, if any. */
static bool find_unit(const char *cgroups, struct buffer *name)
{
    AUTO_FREE char *copy = strdup(cgroups);
    for (char *rest = copy; rest;)
        if (service_of_cgroup(strsep(&rest, "\n"), name))
            return true;
    return false;
}

/* The kernel's own threads are given a service. False if the process is gone. */
static bool read_cgroups(pid_t pid, struct buffer *text)
{
    if (!process_file_read(text, pid, "cgroup") || !text->size)
        return false;
    if (is_kernel_thread(pid))
        buffer_put_text(text, KERNEL SERVICE);
    return true;
}

void service_of_pid(pid_t pid, struct buffer *name)
{
    SCOPED(buffer) text = {0};
    if (read_cgroups(pid, &text) && !find_unit(buffer_text(&text), name) &&
        process_file_read(&text, pid, "comm"))
        buffer_put(name, text.bytes, text.size - (text.size > 0));
}

void services_fini(struct services *services)
{
    string_pool_fini(&services->texts);
    map_fini(&services->cgroups);
    map_fini(&services->looked_up);
    map_fini(&services->parents);
}

/* If memory runs out, the process goes by its own name. */
static void cache_cgroups(struct services *services, uint64_t pid, const char *text)
{
    struct map_entry *entry = map_put(&services->cgroups, pid);
    string_id id;
    if (entry && string_pool_intern(&services->texts, text, strlen(text), &id))
        entry->number = id;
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
    for (struct map_entry *known = NULL; (known = map_next(&ended.cgroups, known));)
        if (map_find(&ended.looked_up, known->key) || kill((pid_t)known->key, 0) == 0 ||
            errno != ESRCH)
            cache_cgroups(services, known->key,
                          string_pool_text(&ended.texts, (string_id)known->number));
}

/* A process that came and went was most likely where its nearest living ancestor is. */
static const char *cgroups_of(struct services *services, uint64_t pid)
{
    for (unsigned generation = 0; pid && generation < MOST_GENERATIONS; generation++) {
        SCOPED(buffer) text = {0};
        if (!map_find(&services->looked_up, pid) && map_put(&services->looked_up, pid) &&
            read_cgroups((pid_t)pid, &text))
            cache_cgroups(services, pid, buffer_text(&text));
        const struct map_entry *known = map_find(&services->cgroups, pid);
        if (known)
            return string_pool_text(&services->texts, (string_id)known->number);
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
    if (!process->pid)
        return profile_intern_string(profile, KERNEL);
    SCOPED(buffer) unit = {0};
    if (find_unit(cgroups_of(services, (uint64_t)process->pid), &unit))
        return profile_intern_buffer(profile, &unit);
    return process->name ? process->name : profile_intern_string(profile, SERVICE_UNKNOWN);
}

struct container services_container(struct services *services, const struct profile *profile,
                                    process_id id)
{
    return container_of_cgroup(cgroups_of(services, (uint64_t)profile->processes.items[id].pid));
}
