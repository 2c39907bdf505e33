#include "record/linux/census.h"

#include "base/numbers.h"
#include "record/linux/snapshot.h"

/* A process is still sampled for a while after its exit record, as it frees its memory. */
#define LINGER_NS NS_PER_SECOND
enum { EXITS_BETWEEN_SWEEPS = 4096 };

void census_fini(struct census *census)
{
    map_fini(&census->known);
}

void census_add(struct census *census, int32_t pid)
{
    struct map_entry *entry = map_put(&census->known, (uint64_t)pid);
    if (entry)
        entry->number = 0;
}

bool census_require(struct census *census, int32_t pid)
{
    if (map_find(&census->known, (uint64_t)pid))
        return true;
    if (pid <= 0 || !snapshot_process(census->trace, pid))
        return false;
    census->was_denied = census->was_denied || snapshot_is_denied(pid);
    census_add(census, pid);
    return true;
}

void census_forget(struct census *census, int32_t pid)
{
    map_remove(&census->known, (uint64_t)pid);
}

void census_forget_all(struct census *census)
{
    map_fini(&census->known);
    census->known = (struct map){0};
}

static void sweep(struct census *census, int64_t now_ns)
{
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&census->known, entry));) {
        bool stays = !entry->number || now_ns - (int64_t)entry->number < LINGER_NS;
        struct map_entry *copy = stays ? map_put(&kept, entry->key) : NULL;
        if (copy)
            copy->number = entry->number;
    }
    map_fini(&census->known);
    census->known = kept;
    census->exits = 0;
}

void census_note_exit(struct census *census, struct trace_task task)
{
    struct map_entry *entry =
        task.pid == task.tid ? map_put(&census->known, (uint64_t)task.pid) : NULL;
    if (!entry)
        return;
    entry->number = (uint64_t)task.time_ns;
    if (++census->exits == EXITS_BETWEEN_SWEEPS)
        sweep(census, task.time_ns);
}
