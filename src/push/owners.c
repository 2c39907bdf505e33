#include "push/owners.h"

#include "base/text.h"
#include "profile/process_containers.h"

void owners_fini(struct owners *owners)
{
    free(owners->containers);
    numbering_fini(&owners->services);
    map_fini(&owners->first_threads);
    vector_fini(&owners->of_process);
}

/* A number in a name would make a series of each: "kworker/3:1" is a thread of the kernel, and
 * "[pid 7]" a process that was gone before it could be looked up. */
static void merge_numbered_names(struct profile *profile)
{
    for (size_t id = 1; id < profile->processes.count; id++) {
        struct process *process = &profile->processes.items[id];
        const char *name = profile_text(profile, process->name), *slash = strchr(name, '/');
        if (!process->program && slash && slash > name)
            process->name = profile_intern_text(profile, name, (size_t)(slash - name));
        else if (text_starts_with(name, "[pid "))
            process->name = profile_intern_string(profile, SERVICE_UNKNOWN);
    }
}

static struct owner locate(struct owners *owners, struct profile *profile,
                           const struct labels *labels, struct services *services, process_id id)
{
    struct owner owner = {.is_known = true};
    if (owners->by_container) {
        const char *recorded = profile_text(profile, owners->containers[id]);
        const struct container container =
            *recorded ? container_of_cgroup(recorded) : services_container(services, profile, id);
        owner.container_id = profile_intern_string(profile, container.id);
        owner.pod_uid = profile_intern_string(profile, container.pod_uid);
    }
    const char *given = labels_value(labels, LABEL_SERVICE);
    string_id service =
        given ? profile_intern_string(profile, given) : services_name(services, profile, id);
    owner.service =
        numbering_of(&owners->services,
                     id_pair(service, owner.container_id ? owner.container_id : owner.pod_uid));
    return owner;
}

static bool place_thread(struct owners *owners, struct profile *profile,
                         const struct labels *labels, struct services *services, thread_id thread)
{
    process_id id = profile->threads.items[thread].process;
    struct owner owner = locate(owners, profile, labels, services, id);
    struct process *process = &profile->processes.items[id];
    process->pid = 0;
    if (labels_value(labels, LABEL_PROCESS))
        process->name = 0;
    string_id name =
        owners->by_command_line && process->command_line ? process->command_line : process->name;
    struct map_entry *first = map_put(&owners->first_threads, id_pair(owner.service, name));
    if (!first)
        return false;
    if (!first->number)
        first->number = thread;
    owner.thread = (thread_id)first->number;
    owners->of_process.items[id] = owner;
    return !owners->services.failed;
}

bool owners_init(struct owners *owners, struct profile *profile, const struct labels *labels,
                 struct services *services, struct error *err)
{
    merge_numbered_names(profile);
    owners->containers = process_containers(profile);
    bool ok = owners->containers && vector_resize(&owners->of_process, profile->processes.count);
    for (size_t row = 0; ok && row < profile->samples.rows; row++) {
        thread_id thread = profile->samples.thread[row];
        ok = owner_of(owners, profile, thread)->is_known ||
             place_thread(owners, profile, labels, services, thread);
    }
    return ok ? profile_check(profile, err) : fail_memory(err);
}
