#include "record/linux/census.h"

#include "record/linux/snapshot.h"

enum { ADDITIONS_BETWEEN_SWEEPS = 4096 };

void census_fini(struct census *census)
{
    map_fini(&census->known);
}

/* The trace forgets a process a while after its end, whether or not that was recorded. */
static void sweep(struct census *census)
{
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&census->known, entry));)
        if (trace_knows_process(census->trace, (int32_t)entry->key))
            map_put(&kept, entry->key);
    map_fini(&census->known);
    census->known = kept;
    census->additions = 0;
}

void census_add(struct census *census, int32_t pid)
{
    if (++census->additions == ADDITIONS_BETWEEN_SWEEPS)
        sweep(census);
    map_put(&census->known, (uint64_t)pid);
}

bool census_require(struct census *census, int32_t pid)
{
    if (map_find(&census->known, (uint64_t)pid) && trace_knows_process(census->trace, pid))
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
}
