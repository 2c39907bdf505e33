#include "process/process_table.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/numbers.h"
#include "os/clock.h"

/* A thread is sampled in the kernel after its EXIT record: for seconds, if it frees much memory. */
#define LINGER_NS (500 * NS_PER_MS)
#define REAPING_INTERVAL_NS NS_PER_SECOND

static void *out_of_memory(struct process_table *table)
{
    table->failed = true;
    return NULL;
}

static void set_text(struct process_table *table, char **text, const char *value)
{
    char *copy = value ? strdup(value) : NULL;
    table->failed |= value && !copy;
    free(*text);
    *text = copy;
}

static void free_thread(struct live_thread *thread)
{
    free(thread->name);
    free(thread->given_name);
    free(thread);
}

void process_table_release(struct process_table *table, struct live_process *process)
{
    if (--process->users)
        return;
    table->observer.released(table->observer.context, process);
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));)
        free_thread(entry->pointer);
    map_fini(&process->threads);
    address_space_release(process->space);
    free(process->name);
    free(process->command_line);
    free(process->container);
    free(process);
}

void process_table_init(struct process_table *table, const struct source_options *source,
                        struct process_observer observer)
{
    *table = (struct process_table){observer};
    dso_cache_init(&table->files, source);
}

void process_table_fini(struct process_table *table)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&table->processes, entry));)
        process_table_release(table, entry->pointer);
    map_fini(&table->processes);
    vector_fini(&table->exited);
    dso_cache_fini(&table->files);
}

static void end_thread(struct process_table *table, struct live_process *process,
                       struct live_thread *thread, int64_t time_ns)
{
    if (thread->exited)
        return;
    thread->exited = true;
    thread->exit_ns = process->exit_ns = time_ns;
    process->running--;
    table->observer.changed(table->observer.context, process, thread);
}

static void remove_process(struct process_table *table, struct live_process *process,
                           int64_t time_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));)
        end_thread(table, process, entry->pointer, time_ns);
    map_remove(&table->processes, (uint32_t)process->pid);
    process_table_release(table, process);
}

static void remove_thread(struct live_process *process, struct live_thread *thread)
{
    map_remove(&process->threads, (uint32_t)thread->tid);
    free_thread(thread);
}

static void forget_exited(struct process_table *table, int64_t now_ns)
{
    for (; table->first_exited < table->exited.count; table->first_exited++) {
        struct task task = table->exited.items[table->first_exited];
        if (add_saturating(task.time_ns, LINGER_NS) > now_ns)
            break;
        struct live_process *process = process_table_find(table, task.pid);
        struct live_thread *thread = process_find_thread(process, task.tid);
        if (!thread || !thread->exited || thread->seen_ns != task.time_ns)
            continue;
        remove_thread(process, thread);
        if (!process->threads.count)
            remove_process(table, process, task.time_ns);
    }
    if (table->first_exited > table->exited.count / 2) {
        vector_remove(&table->exited, 0, table->first_exited);
        table->first_exited = 0;
    }
}

struct live_process *process_table_require(struct process_table *table, struct task task)
{
    table->now_ns = MAX(table->now_ns, task.time_ns);
    if (table->first_exited < table->exited.count)
        forget_exited(table, task.time_ns);
    struct live_process *known = process_table_find(table, task.pid);
    if (known)
        return known;
    AUTO_FREE struct live_process *process = malloc(sizeof *process);
    struct map_entry *entry = process ? map_put(&table->processes, (uint32_t)task.pid) : NULL;
    if (!entry)
        return out_of_memory(table);
    *process = (struct live_process){++table->serials, .users = 1, .pid = task.pid};
    return entry->pointer = TAKE(process);
}

static struct live_thread *require_thread(struct process_table *table, struct live_process *process,
                                          int32_t tid)
{
    struct live_thread *known = process_find_thread(process, tid);
    if (known || !process)
        return known;
    AUTO_FREE struct live_thread *thread = malloc(sizeof *thread);
    struct map_entry *entry = thread ? map_put(&process->threads, (uint32_t)tid) : NULL;
    if (!entry)
        return out_of_memory(table);
    *thread = (struct live_thread){++table->serials, tid};
    process->running++;
    return entry->pointer = TAKE(thread);
}

static void delay_removal(struct process_table *table, struct live_thread *thread, struct task task)
{
    thread->seen_ns = task.time_ns;
    table->failed |= !vector_push(&table->exited, task);
}

struct live_thread *process_table_sampled(struct process_table *table, struct live_process *process,
                                          struct task task)
{
    struct live_thread *thread = require_thread(table, process, task.tid);
    if (thread && thread->exited)
        delay_removal(table, thread, task);
    return thread;
}

/* In place of any process that had the pid. */
static struct live_process *start_process(struct process_table *table, struct task task,
                                          int32_t parent_pid)
{
    struct live_process *earlier = process_table_find(table, task.pid);
    if (earlier)
        remove_process(table, earlier, task.time_ns);
    struct live_process *process = process_table_require(table, task);
    if (process) {
        process->start_ns = task.time_ns;
        process->parent_pid = parent_pid;
    }
    return process;
}

static void start_thread(struct process_table *table, struct live_process *process,
                         struct task task, const char *name)
{
    struct live_thread *earlier = process_find_thread(process, task.tid);
    if (earlier && earlier->exited)
        remove_thread(process, earlier);
    struct live_thread *thread = require_thread(table, process, task.tid);
    if (thread && !thread->name) {
        thread->start_ns = task.time_ns;
        set_text(table, &thread->name, name);
    }
}

struct live_process *process_table_fork(struct process_table *table, struct task child,
                                        int32_t parent_pid, int32_t parent_tid)
{
    bool is_thread = child.pid == parent_pid || child.pid != child.tid;
    struct live_process *process =
        is_thread ? process_table_require(table, child) : start_process(table, child, parent_pid);
    if (!process)
        return NULL;
    const struct live_process *parent = process_table_find(table, parent_pid);
    const struct live_thread *creator = process_find_thread(parent, parent_tid);
    if (!is_thread && parent) {
        process->space = address_space_share(parent->space);
        process->program_addr = parent->program_addr;
        set_text(table, &process->name, parent->name);
        set_text(table, &process->command_line, parent->command_line);
        set_text(table, &process->container, parent->container);
    }
    AUTO_FREE char *name = NULL; /* a damaged file could make a thread its own creator */
    set_text(table, &name, creator ? creator->name : NULL);
    start_thread(table, process, child, name);
    return is_thread ? NULL : process;
}

void process_table_exec(struct process_table *table, struct task task, const char *name)
{
    const struct live_process *earlier = process_table_find(table, task.pid);
    AUTO_FREE char *container = NULL;
    set_text(table, &container, earlier ? earlier->container : NULL);
    struct live_process *process = start_process(table, task, earlier ? earlier->parent_pid : 0);
    if (!process)
        return;
    process->container = TAKE(container);
    process->starting = true;
    set_text(table, &process->name, name);
    start_thread(table, process, task, name);
}

void process_table_rename(struct process_table *table, struct task task, const char *name)
{
    struct live_process *process = process_table_require(table, task);
    struct live_thread *thread = require_thread(table, process, task.tid);
    if (!thread)
        return;
    set_text(table, &thread->name, name);
    if (task.tid == task.pid || !process->name)
        set_text(table, &process->name, name);
    table->observer.changed(table->observer.context, process, thread);
}

void process_table_give_name(struct process_table *table, struct live_process *process, int32_t tid,
                             const char *name)
{
    struct live_thread *thread = process_find_thread(process, tid);
    if (!thread)
        return;
    set_text(table, &thread->given_name, name);
    table->observer.changed(table->observer.context, process, thread);
}

void process_table_set_command_line(struct process_table *table, struct task task,
                                    const char *command_line)
{
    struct live_process *process = process_table_require(table, task);
    if (!process)
        return;
    set_text(table, &process->command_line, command_line);
    table->observer.changed(table->observer.context, process, NULL);
}

void process_table_set_container(struct process_table *table, struct task task,
                                 const char *container)
{
    struct live_process *process = process_table_require(table, task);
    if (!process || (!process->container && !*container))
        return;
    set_text(table, &process->container, container);
    table->observer.changed(table->observer.context, process, NULL);
}

void process_table_exit(struct process_table *table, struct task task)
{
    struct live_process *process = process_table_find(table, task.pid);
    struct live_thread *thread = require_thread(table, process, task.tid);
    if (!thread || thread->exited)
        return;
    end_thread(table, process, thread, task.time_ns);
    delay_removal(table, thread, task);
}

static bool has_gone(int32_t pid, int32_t tid)
{
    return pid > 0 && tid > 0 && tgkill(pid, tid, 0) != 0 && errno == ESRCH;
}

/* Records arrive late, so a thread is given up only when it is missing for the second time. */
static void reap_threads(struct process_table *table, struct live_process *process, int64_t now_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));) {
        struct live_thread *thread = entry->pointer;
        bool was_missing = thread->is_missing;
        thread->is_missing = !thread->exited && has_gone(process->pid, thread->tid);
        if (was_missing && thread->is_missing)
            process_table_exit(table, (struct task){now_ns, process->pid, thread->tid});
    }
}

void process_table_reap_dead_threads(struct process_table *table, int64_t now_ns)
{
    forget_exited(table, now_ns);
    if (now_ns < table->next_reaping_ns)
        return;
    for (struct map_entry *entry = NULL; (entry = map_next(&table->processes, entry));)
        reap_threads(table, entry->pointer, now_ns);
    table->next_reaping_ns = clock_monotonic_ns() + REAPING_INTERVAL_NS;
}

void process_table_backdate(struct process_table *table, int64_t missed_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&table->processes, entry));) {
        struct live_process *process = entry->pointer;
        process->start_ns -= process->start_ns ? missed_ns : 0;
        for (struct map_entry *other = NULL; (other = map_next(&process->threads, other));) {
            struct live_thread *thread = other->pointer;
            thread->start_ns -= thread->start_ns ? missed_ns : 0;
        }
    }
}

struct lineage process_table_lineage(const struct process_table *table,
                                     const struct live_process *process)
{
    struct lineage lineage = {{process->pid}, 1};
    while (process && process->parent_pid > 0 && lineage.count < COUNT_OF(lineage.pids)) {
        lineage.pids[lineage.count++] = process->parent_pid;
        process = process_table_find(table, process->parent_pid);
    }
    return lineage;
}
