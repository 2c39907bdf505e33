#include "record/linux/target/known_processes.h"

#include "base/numbers.h"
#include "record/linux/target/synthesize.h"

#define FIRST_TITLE_NS (100 * NS_PER_MS) /* by then, short processes have gone */
#define TITLE_EVERY_NS NS_PER_SECOND
enum { ADDITIONS_BETWEEN_SWEEPS = 4096 };

void known_processes_fini(struct known_processes *known_processes)
{
    map_fini(&known_processes->known);
}

/* The pipeline forgets a process a while after its end, whether or not that was recorded. */
static void sweep(struct known_processes *known_processes)
{
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&known_processes->known, entry));)
        if (pipeline_process(known_processes->pipeline, (int32_t)entry->key))
            map_put(&kept, entry->key);
    map_fini(&known_processes->known);
    known_processes->known = kept;
    known_processes->additions = 0;
}

void known_processes_add(struct known_processes *known_processes, int32_t pid)
{
    if (++known_processes->additions == ADDITIONS_BETWEEN_SWEEPS)
        sweep(known_processes);
    map_put(&known_processes->known, (uint64_t)pid);
}

bool known_processes_require(struct known_processes *known_processes, int32_t pid)
{
    if (map_find(&known_processes->known, (uint64_t)pid) &&
        pipeline_process(known_processes->pipeline, pid))
        return true;
    if (pid <= 0 || !synthesize_process(known_processes->pipeline, pid))
        return false;
    known_processes->was_denied = known_processes->was_denied || proc_denies_mappings(pid);
    known_processes_add(known_processes, pid);
    return true;
}

void known_processes_watch_title(struct known_processes *known_processes, struct task task)
{
    struct map_entry *due = map_find(&known_processes->known, (uint64_t)task.pid);
    if (!due || task.time_ns < (int64_t)due->number)
        return;
    if (due->number)
        synthesize_title(known_processes->pipeline, task);
    due->number =
        (uint64_t)add_saturating(task.time_ns, due->number ? TITLE_EVERY_NS : FIRST_TITLE_NS);
}

void known_processes_forget(struct known_processes *known_processes, int32_t pid)
{
    map_remove(&known_processes->known, (uint64_t)pid);
}

void known_processes_forget_all(struct known_processes *known_processes)
{
    map_fini(&known_processes->known);
}
