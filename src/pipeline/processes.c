/* The table of processes and threads: their starts, names and ends. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "pipeline/state.h"

/* A thread is sampled in the kernel after its exit is told: for seconds, if it frees much. */
#define LINGER_NS (500 * NS_PER_MS)

static void set_text(struct pipeline *pipeline, char **text, const char *value)
{
    char *copy = value ? strdup(value) : NULL;
    if (value && !copy)
        trace_out_of_memory(pipeline);
    free(*text);
    *text = copy;
}

static struct live_process *find_process(const struct pipeline *pipeline, int32_t pid)
{
    return map_pointer(&pipeline->processes, (uint32_t)pid);
}

bool pipeline_knows_process(const struct pipeline *pipeline, int32_t pid)
{
    return find_process(pipeline, pid);
}

bool pipeline_process_runs(const struct pipeline *pipeline, int32_t pid)
{
    const struct live_process *process = find_process(pipeline, pid);
    return process && process->running;
}

static struct live_thread *find_thread(const struct live_process *process, int32_t tid)
{
    return process ? map_pointer(&process->threads, (uint32_t)tid) : NULL;
}

static void free_thread(struct live_thread *thread)
{
    free(thread->name);
    free(thread);
}

static void free_process(struct live_process *process)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));)
        free_thread(entry->pointer);
    map_fini(&process->threads);
    address_space_release(process->space);
    jit_process_free(process->generated);
    free(process->name);
    free(process->command_line);
    free(process);
}

void trace_free_processes(struct pipeline *pipeline)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&pipeline->processes, entry));)
        free_process(entry->pointer);
    map_fini(&pipeline->processes);
    vector_fini(&pipeline->exited);
}

static void end_thread(struct pipeline *pipeline, struct live_process *process,
                       struct live_thread *thread, int64_t time_ns)
{
    if (thread->exited)
        return;
    thread->exited = true;
    thread->exit_ns = time_ns;
    if (thread->row)
        pipeline->profile->threads.items[thread->row].end_ns = trace_relative_ns(pipeline, time_ns);
    if (!--process->running && process->row)
        pipeline->profile->processes.items[process->row].end_ns =
            trace_relative_ns(pipeline, time_ns);
}

static void remove_process(struct pipeline *pipeline, struct live_process *process, int64_t time_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));)
        end_thread(pipeline, process, entry->pointer, time_ns);
    if (process->generated)
        jit_process_name(process->generated, &pipeline->generated, true);
    map_remove(&pipeline->processes, (uint32_t)process->pid);
    free_process(process);
}

static void remove_thread(struct live_process *process, int32_t tid)
{
    free_thread(find_thread(process, tid));
    map_remove(&process->threads, (uint32_t)tid);
}

void trace_release_exited(struct pipeline *pipeline, int64_t now_ns)
{
    for (; pipeline->first_exited < pipeline->exited.count; pipeline->first_exited++) {
        struct task task = pipeline->exited.items[pipeline->first_exited];
        if (add_saturating(task.time_ns, LINGER_NS) > now_ns)
            break;
        struct live_process *process = find_process(pipeline, task.pid);
        const struct live_thread *thread = find_thread(process, task.tid);
        if (!thread || !thread->exited || thread->seen_ns != task.time_ns)
            continue;
        remove_thread(process, task.tid);
        if (!process->threads.count)
            remove_process(pipeline, process, task.time_ns);
    }
    if (pipeline->first_exited > pipeline->exited.count / 2) {
        pipeline->exited.count -= pipeline->first_exited;
        memmove(pipeline->exited.items, pipeline->exited.items + pipeline->first_exited,
                pipeline->exited.count * sizeof *pipeline->exited.items);
        pipeline->first_exited = 0;
    }
}

struct live_process *trace_process(struct pipeline *pipeline, struct task task)
{
    pipeline->generated.now_ns = MAX(pipeline->generated.now_ns, task.time_ns);
    if (pipeline->first_exited < pipeline->exited.count)
        trace_release_exited(pipeline, task.time_ns);
    struct live_process *known = find_process(pipeline, task.pid);
    if (known)
        return known;
    AUTO_FREE struct live_process *process = calloc(1, sizeof *process);
    struct map_entry *entry = process ? map_put(&pipeline->processes, (uint32_t)task.pid) : NULL;
    if (!entry)
        return trace_out_of_memory(pipeline);
    process->pid = task.pid;
    return entry->pointer = TAKE(process);
}

struct live_thread *trace_thread(struct pipeline *pipeline, struct live_process *process,
                                 struct task task)
{
    struct live_thread *known = find_thread(process, task.tid);
    if (known || !process)
        return known;
    AUTO_FREE struct live_thread *thread = calloc(1, sizeof *thread);
    struct map_entry *entry = thread ? map_put(&process->threads, (uint32_t)task.tid) : NULL;
    if (!entry)
        return trace_out_of_memory(pipeline);
    process->running++;
    return entry->pointer = TAKE(thread);
}

/* In place of any process that had the pid. */
static struct live_process *start_process(struct pipeline *pipeline, struct task task)
{
    struct live_process *earlier = find_process(pipeline, task.pid);
    if (earlier)
        remove_process(pipeline, earlier, task.time_ns);
    struct live_process *process = trace_process(pipeline, task);
    if (process)
        process->start_ns = task.time_ns;
    return process;
}

static void start_thread(struct pipeline *pipeline, struct live_process *process, struct task task,
                         const char *name)
{
    struct live_thread *earlier = find_thread(process, task.tid);
    if (earlier && earlier->exited)
        remove_thread(process, task.tid);
    struct live_thread *thread = trace_thread(pipeline, process, task);
    if (thread && !thread->name) {
        thread->start_ns = task.time_ns;
        set_text(pipeline, &thread->name, name);
    }
}

static void inherit(struct pipeline *pipeline, struct live_process *child,
                    const struct live_process *parent)
{
    child->space = address_space_share(parent->space);
    child->program_addr = parent->program_addr;
    set_text(pipeline, &child->name, parent->name);
    set_text(pipeline, &child->command_line, parent->command_line);
    /* Only while it is being written does a perf map show which of its lines came first. */
    if (pipeline->options.live && parent->generated && trace_generated_code(pipeline, child))
        jit_process_inherit(child->generated, parent->generated, &pipeline->generated);
}

void pipeline_fork(struct pipeline *pipeline, struct task child, int32_t parent_pid,
                   int32_t parent_tid)
{
    bool is_thread = child.pid == parent_pid || child.pid != child.tid;
    struct live_process *process = (is_thread ? trace_process : start_process)(pipeline, child);
    if (!process)
        return;
    const struct live_process *parent = find_process(pipeline, parent_pid);
    const struct live_thread *creator = find_thread(parent, parent_tid);
    if (!is_thread) {
        process->parent_pid = parent_pid;
        if (parent)
            inherit(pipeline, process, parent);
    }
    AUTO_FREE char *name = NULL; /* a damaged file could make a thread its own creator */
    set_text(pipeline, &name, creator ? creator->name : NULL);
    start_thread(pipeline, process, child, name);
}

void pipeline_exec(struct pipeline *pipeline, struct task task, const char *name)
{
    const struct live_process *earlier = find_process(pipeline, task.pid);
    int32_t parent_pid = earlier ? earlier->parent_pid : 0;
    struct live_process *process = start_process(pipeline, task);
    if (!process)
        return;
    process->parent_pid = parent_pid;
    process->starting = true;
    set_text(pipeline, &process->name, name);
    start_thread(pipeline, process, task, name);
}

void pipeline_rename(struct pipeline *pipeline, struct task task, const char *name)
{
    struct profile *profile = pipeline->profile;
    struct live_process *process = trace_process(pipeline, task);
    struct live_thread *thread = trace_thread(pipeline, process, task);
    if (!thread)
        return;
    set_text(pipeline, &thread->name, name);
    if (thread->row)
        profile->threads.items[thread->row].name = profile_intern_string(profile, name);
    if (task.tid != task.pid && process->name)
        return;
    set_text(pipeline, &process->name, name);
    if (process->row)
        profile->processes.items[process->row].name = profile_intern_string(profile, name);
}

void pipeline_set_command_line(struct pipeline *pipeline, struct task task,
                               const char *command_line)
{
    struct live_process *process = trace_process(pipeline, task);
    if (!process)
        return;
    set_text(pipeline, &process->command_line, command_line);
    if (process->row)
        pipeline->profile->processes.items[process->row].command_line =
            profile_intern_string(pipeline->profile, command_line);
}

void trace_linger(struct pipeline *pipeline, struct live_thread *thread, struct task task)
{
    thread->seen_ns = task.time_ns;
    if (!vector_push(&pipeline->exited, task))
        trace_out_of_memory(pipeline);
}

void pipeline_exit(struct pipeline *pipeline, struct task task)
{
    struct live_process *process = find_process(pipeline, task.pid);
    struct live_thread *thread = trace_thread(pipeline, process, task);
    if (!thread || thread->exited)
        return;
    end_thread(pipeline, process, thread, task.time_ns);
    trace_linger(pipeline, thread, task);
}

struct lineage trace_lineage(const struct pipeline *pipeline, const struct live_process *process)
{
    struct lineage lineage = {{process->pid}, 1};
    while (process && process->parent_pid > 0 && lineage.count < COUNT_OF(lineage.pids)) {
        lineage.pids[lineage.count++] = process->parent_pid;
        process = find_process(pipeline, process->parent_pid);
    }
    return lineage;
}

static int64_t known_time(const struct pipeline *pipeline, int64_t time_ns)
{
    return time_ns ? trace_relative_ns(pipeline, time_ns) : 0;
}

static string_id process_name(struct pipeline *pipeline, const struct live_process *process)
{
    if (process->name)
        return profile_intern_string(pipeline->profile, process->name);
    if (process->pid <= 0) /* the kernel's idle task; a task that has given up its pid */
        return profile_intern_string(pipeline->profile, process->pid ? "[exited]" : "swapper");
    char name[32];
    snprintf(name, sizeof name, "[pid %" PRId32 "]", process->pid);
    return profile_intern_string(pipeline->profile, name);
}

/* `exit_ns` counts only if no thread runs any more. */
static void add_process_row(struct pipeline *pipeline, struct live_process *process,
                            int64_t exit_ns)
{
    struct process row = {
        .pid = process->pid,
        .parent_pid = process->parent_pid,
        .name = process_name(pipeline, process),
        .command_line = profile_intern_string(pipeline->profile, process->command_line),
        .start_ns = known_time(pipeline, process->start_ns),
        .end_ns = process->running ? 0 : known_time(pipeline, exit_ns),
    };
    process->row = profile_add_process(pipeline->profile, row);
}

/* Only its ancestors show whose a short process was, and a shell among them is seldom sampled. */
static void add_ancestor_rows(struct pipeline *pipeline, const struct live_process *process)
{
    while (process->row && process->parent_pid > 0) {
        struct live_process *parent = find_process(pipeline, process->parent_pid);
        if (!parent || parent->row || !parent->parent_pid)
            return;
        add_process_row(pipeline, parent, 0);
        process = parent;
    }
}

/* A process can be sampled before its program is mapped. */
static void note_program(struct pipeline *pipeline, struct live_process *process)
{
    const struct mapping *mapping = trace_mapping_at(pipeline, process, process->program_addr);
    if (mapping && mapping->file && process->row)
        pipeline->profile->processes.items[process->row].program = mapping->file->module;
}

static void require_process_row(struct pipeline *pipeline, struct live_process *process,
                                int64_t exit_ns)
{
    if (!process->row) {
        add_process_row(pipeline, process, exit_ns);
        if (pipeline->options.continuous)
            add_ancestor_rows(pipeline, process);
    }
    if (!pipeline->profile->processes.items[process->row].program)
        note_program(pipeline, process);
}

thread_id trace_thread_row(struct pipeline *pipeline, struct live_process *process,
                           struct live_thread *thread, int32_t tid)
{
    struct profile *profile = pipeline->profile;
    require_process_row(pipeline, process, thread->exit_ns);
    if (!thread->row) {
        string_id name = thread->name ? profile_intern_string(profile, thread->name)
                                      : process_name(pipeline, process);
        struct thread row = {tid, process->row, name, known_time(pipeline, thread->start_ns),
                             known_time(pipeline, thread->exit_ns)};
        thread->row = profile_add_thread(profile, row);
    }
    return thread->row;
}

thread_id trace_some_thread_row(struct pipeline *pipeline, struct live_process *process,
                                int32_t tid)
{
    const struct live_thread *main_thread = find_thread(process, process->pid);
    if (!tid && process->threads.count == 1)
        tid = process->pid;
    struct live_thread *thread = find_thread(process, tid);
    if (thread)
        return trace_thread_row(pipeline, process, thread, tid);
    require_process_row(pipeline, process, main_thread ? main_thread->exit_ns : 0);
    if (!process->unknown_thread_row)
        process->unknown_thread_row = profile_add_thread(
            pipeline->profile,
            (struct thread){.process = process->row,
                            .name = profile_intern_string(pipeline->profile, "[unknown]")});
    return process->unknown_thread_row;
}
