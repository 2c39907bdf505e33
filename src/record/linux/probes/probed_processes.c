#include "record/linux/probes/probed_processes.h"

#include <signal.h>

#include "os/clock.h"
#include "os/thread.h"

static void *close_link(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

/* The kernel takes tens of milliseconds over each, but over many at once. */
static void close_in_background(struct id_list *links)
{
    for (size_t i = 0; links && i < links->ids.count; i++) {
        pthread_t thread;
        void *fd = (void *)(intptr_t)links->ids.items[i];
        if (thread_start(&thread, close_link, fd))
            pthread_detach(thread);
        else
            close_link(fd);
    }
    if (links)
        id_list_fini(links);
    free(links);
}

void probed_processes_fini(struct probed_processes *processes)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&processes->links, entry));)
        close_in_background(entry->pointer);
    map_fini(&processes->links);
}

bool probed_processes_add(struct probed_processes *processes, pid_t pid)
{
    struct map_entry *entry = map_put(&processes->links, (uint64_t)pid);
    if (!entry)
        return false;
    close_in_background(entry->pointer);
    entry->pointer = calloc(1, sizeof(struct id_list));
    return entry->pointer &&
           (probe_program_attach_sites(processes->program, processes->sites, pid, entry->pointer) ||
            errno == ESRCH);
}

/* Not at its exit record, since a main thread may end before the others. */
static void drop_reaped(struct probed_processes *processes)
{
    AUTO_VECTOR(uint64_t) reaped = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&processes->links, entry));)
        if (kill((pid_t)entry->key, 0) != 0 && errno == ESRCH && vector_push(&reaped, entry->key))
            close_in_background(entry->pointer);
    for (size_t i = 0; i < reaped.count; i++)
        map_remove(&processes->links, reaped.items[i]);
}

void probed_processes_follow(struct probed_processes *processes, const struct perf_layout *layout,
                             const struct batch *batch, size_t first)
{
    bool has_forked = false;
    for (size_t i = first; processes->program && i < batch->items.count && !batch->failed; i++) {
        struct perf_side_band told;
        if (batch->items.items[i].kind != ITEM_TASK_RECORD ||
            !perf_record_side_band(layout, batch_record(batch, &batch->items.items[i]), &told) ||
            told.type != PERF_RECORD_FORK || told.task.pid <= 0 || told.task.pid == told.parent_pid)
            continue;
        if (!probed_processes_add(processes, told.task.pid))
            processes->failure = errno;
        processes->latest_ns = MAX(processes->latest_ns, clock_monotonic_ns() - told.task.time_ns);
        has_forked = true;
    }
    if (has_forked)
        drop_reaped(processes);
}
