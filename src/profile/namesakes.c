#include "profile/namesakes.h"

void namesakes_fini(struct namesakes *namesakes)
{
    vector_fini(&namesakes->joined);
    map_fini(&namesakes->processes);
    map_fini(&namesakes->threads);
}

/* 0 when memory runs out. */
static thread_id find_or_add(struct namesakes *namesakes, struct profile *profile, thread_id id)
{
    struct process own = profile->processes.items[profile->threads.items[id].process];
    string_id name = profile_thread_name(profile, id);
    struct map_entry *process = map_put(&namesakes->processes, own.name);
    struct map_entry *thread = map_put(&namesakes->threads, id_pair(own.name, name));
    if (!process || !thread)
        return 0;
    if (!process->number)
        process->number = profile_add_process(
            profile, (struct process){.name = own.name, .program = own.program});
    if (!thread->number)
        thread->number = profile_add_thread(
            profile, (struct thread){.process = (process_id)process->number, .name = name});
    return (thread_id)thread->number;
}

thread_id namesakes_join(struct namesakes *namesakes, struct profile *profile, thread_id id)
{
    bool has_room = id < namesakes->joined.count || vector_resize(&namesakes->joined, id + 1);
    if (has_room && !namesakes->joined.items[id])
        namesakes->joined.items[id] = find_or_add(namesakes, profile, id);
    if (has_room && namesakes->joined.items[id])
        return namesakes->joined.items[id];
    profile->failure = PROFILE_NO_MEMORY;
    return 0;
}
