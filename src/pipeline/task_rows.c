#include "pipeline/task_rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/process_containers.h"

/* With a process's serial, the key of the row for its unknown threads. */
#define ANY_THREAD (UINT64_C(1) << 63)

void task_rows_fini(struct task_rows *rows)
{
    map_fini(&rows->ids);
}

static uint32_t id_of(const struct task_rows *rows, uint64_t serial)
{
    const struct map_entry *entry = map_find(&rows->ids, serial);
    return entry ? (uint32_t)entry->number : 0;
}

static uint32_t remember(struct task_rows *rows, uint64_t serial, uint32_t id)
{
    struct map_entry *entry = map_put(&rows->ids, serial);
    if (entry)
        entry->number = id;
    else
        rows->profile->failure = PROFILE_NO_MEMORY;
    return id;
}

static int64_t known_time(const struct task_rows *rows, int64_t time_ns)
{
    return time_ns ? task_rows_time(rows, time_ns) : 0;
}

static string_id process_name(struct profile *profile, const struct live_process *process)
{
    if (process->name)
        return profile_intern_string(profile, process->name);
    if (process->pid <= 0) /* the kernel's idle task; a task that has given up its pid */
        return profile_intern_string(profile, process->pid ? "[exited]" : "swapper");
    char name[32];
    snprintf(name, sizeof name, "[pid %" PRId32 "]", process->pid);
    return profile_intern_string(profile, name);
}

static const char *thread_name(const struct live_thread *thread)
{
    return thread->given_name ? thread->given_name : thread->name;
}

void task_rows_update(struct task_rows *rows, const struct live_process *process,
                      const struct live_thread *thread)
{
    struct profile *profile = rows->profile;
    process_id id = id_of(rows, process->serial);
    if (!id)
        return;
    struct process *row = &profile->processes.items[id];
    row->name = process_name(profile, process);
    row->command_line = profile_intern_string(profile, process->command_line);
    row->end_ns = process->running ? 0 : known_time(rows, process->exit_ns);
    if (process->container)
        profile_set_container(profile, id, process->container);
    if (!thread || !(id = id_of(rows, thread->serial)))
        return;
    profile->threads.items[id].end_ns = known_time(rows, thread->exit_ns);
    if (thread_name(thread))
        profile->threads.items[id].name = profile_intern_string(profile, thread_name(thread));
}

static process_id add_process(struct task_rows *rows, const struct live_process *process)
{
    struct process row = {process->pid, process->parent_pid,
                          .start_ns = known_time(rows, process->start_ns)};
    process_id id = remember(rows, process->serial, profile_add_process(rows->profile, row));
    task_rows_update(rows, process, NULL);
    return id;
}

/* A continuous recording looks services up in /proc at the end of an interval, when most short
 * processes have gone. Only their ancestors then show whose they were, and those are seldom
 * sampled. */
static void add_ancestors(struct task_rows *rows, const struct live_process *process)
{
    while (process->parent_pid > 0 && !rows->profile->failure) {
        process = process_table_find(rows->table, process->parent_pid);
        if (!process || !process->parent_pid || id_of(rows, process->serial))
            return;
        add_process(rows, process);
    }
}

static process_id require_process(struct task_rows *rows, const struct live_process *process)
{
    process_id id = id_of(rows, process->serial);
    if (id)
        return id;
    id = add_process(rows, process);
    if (rows->table->files.continuous)
        add_ancestors(rows, process);
    return id;
}

thread_id task_rows_thread(struct task_rows *rows, const struct live_process *process,
                           const struct live_thread *thread)
{
    struct profile *profile = rows->profile;
    uint64_t key = thread ? thread->serial : process->serial | ANY_THREAD;
    thread_id id = id_of(rows, key);
    if (id)
        return id;
    struct thread row = {.process = require_process(rows, process)};
    if (thread) {
        row.tid = thread->tid;
        row.start_ns = known_time(rows, thread->start_ns);
        row.end_ns = known_time(rows, thread->exit_ns);
    }
    const char *name = thread ? thread_name(thread) : "[unknown]";
    row.name = name ? profile_intern_string(profile, name) : process_name(profile, process);
    return remember(rows, key, profile_add_thread(profile, row));
}
