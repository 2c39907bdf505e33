#include "record/linux/probes/probed_processes.h"

#include <signal.h>

#include "os/clock.h"
#include "os/thread.h"
#include "record/linux/target/cgroup.h"

/* When a process is detached, the kernel also clears the inherited breakpoints of those that are
 * not attached yet. So ended processes are detached late, but not never, since each attached one
 * adds to the cost of a hit. */
enum { NEW_PROCESSES_BEFORE_DETACHING = 256 };

enum { LISTING_INTERVAL_PER_COST = 500 }; /* so that listings take 0.2% of a core */

struct probed_process {
    struct id_list links;
    int64_t attached_ns; /* 0 for one that was there at the start */
};

static void detach_in_background(struct probed_processes *processes, struct probed_process *process)
{
    if (!process)
        return;
    for (size_t i = 0; i < process->links.ids.count; i++)
        fd_close_in_background(process->links.ids.items[i]);
    processes->has_detached |= process->links.ids.count != 0;
    id_list_fini(&process->links);
    free(process);
}

void probed_processes_fini(struct probed_processes *processes)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&processes->by_pid, entry));)
        detach_in_background(processes, entry->pointer);
    map_fini(&processes->by_pid);
    id_list_fini(&processes->members);
}

bool probed_processes_add(struct probed_processes *processes, pid_t pid)
{
    if (!pid) { /* which the kernel would take for all processes, or for this one */
        processes->has_unlisted = true;
        return true;
    }
    struct map_entry *entry = map_put(&processes->by_pid, (uint64_t)pid);
    if (!entry)
        return false;
    detach_in_background(processes, entry->pointer);
    struct probed_process *process = entry->pointer = calloc(1, sizeof *process);
    return process &&
           (probe_program_attach_sites(processes->program, pid, &process->links) || errno == ESRCH);
}

/* Not at their exit records, since a main thread may end before the others. An entry stays, empty,
 * until the next time, so that a record that is yet to be read is not taken for a newcomer's. */
static void detach_reaped(struct probed_processes *processes)
{
    AUTO_VECTOR(uint64_t) reaped = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&processes->by_pid, entry));) {
        if (!entry->pointer)
            (void)vector_push(&reaped, entry->key);
        else if (kill((pid_t)entry->key, 0) != 0 && errno == ESRCH)
            detach_in_background(processes, TAKE(entry->pointer));
    }
    for (size_t i = 0; i < reaped.count; i++)
        map_remove(&processes->by_pid, reaped.items[i]);
    processes->kept_count = processes->by_pid.count;
}

static struct probed_process *attach(struct probed_processes *processes, pid_t pid)
{
    if (!probed_processes_add(processes, pid)) {
        processes->failure = errno;
        return NULL;
    }
    struct probed_process *process = map_pointer(&processes->by_pid, (uint64_t)pid);
    process->attached_ns = clock_monotonic_ns();
    return process;
}

static void follow_member(struct probed_processes *processes, pid_t pid)
{
    if (!processes->target->cgroup_id || pid <= 0 || map_find(&processes->by_pid, (uint64_t)pid))
        return;
    processes->has_joined = true;
    attach(processes, pid);
}

/* A fork after the attachment is of another process with the same ID. One of the first processes
 * may have a fork too, from before `armed_ns`, and must not be attached twice. */
static void follow_code(struct probed_processes *processes, struct task task, bool is_fork)
{
    struct probed_process *process = map_pointer(&processes->by_pid, (uint64_t)task.pid);
    if (!process || (is_fork && task.time_ns > MAX(process->attached_ns, processes->armed_ns)))
        process = attach(processes, task.pid);
    if (!process)
        return;
    bool has_inherited = is_fork && task.time_ns > processes->armed_ns && !processes->has_detached;
    _Atomic int64_t *longest_ns =
        has_inherited ? &processes->after_fork_ns : &processes->without_breakpoints_ns;
    *longest_ns = MAX(*longest_ns, process->attached_ns - task.time_ns);
}

static void follow_record(struct probed_processes *processes, const struct perf_side_band *told)
{
    bool is_fork = told->type == PERF_RECORD_FORK && told->task.pid != told->parent_pid;
    if (!is_fork && told->task.time_ns > processes->armed_ns)
        follow_member(processes, told->task.pid);
    if (is_fork || (told->mapping.size && told->mapping.path[0] == '/'))
        follow_code(processes, told->task, is_fork);
}

/* A listing has those that began in the cgroup, from a parent outside it. */
static bool list_members(struct probed_processes *processes, bool is_last)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < processes->next_listing_ns && !is_last)
        return true;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool ok = cgroup_list_processes(&processes->members, processes->target->cgroup_fd);
    processes->next_listing_ns =
        now_ns + LISTING_INTERVAL_PER_COST * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    return ok;
}

void probed_processes_list_cgroup(struct probed_processes *processes, bool is_last)
{
    if (processes->program && processes->target->cgroup_id &&
        (!probe_program_take_moved(processes->program, &processes->members) ||
         !list_members(processes, is_last) || id_list_has(&processes->members, 0)))
        processes->has_unlisted = true;
}

void probed_processes_follow(struct probed_processes *processes, const struct perf_layout *layout,
                             struct batch *batch, size_t first)
{
    if (!processes->program || batch->failed)
        return;
    size_t known = processes->by_pid.count, end = batch_sort_side_band(batch, first);
    for (size_t i = first; i < end; i++) {
        struct perf_side_band told;
        if (batch->items.items[i].kind == ITEM_LOST_SIDE_BAND)
            processes->has_lost_records = true;
        else if (perf_record_side_band(layout, batch_record(batch, &batch->items.items[i]),
                                       &told) &&
                 told.task.pid > 0)
            follow_record(processes, &told);
    }
    while (processes->members.ids.count)
        follow_member(processes, processes->members.ids.items[--processes->members.ids.count]);
    if (processes->by_pid.count > known &&
        (processes->by_pid.count > processes->kept_count + NEW_PROCESSES_BEFORE_DETACHING ||
         !probe_program_covers_forks(processes->program)))
        detach_reaped(processes);
}

int64_t probed_processes_unseen_ns(const struct probed_processes *processes)
{
    bool are_covered = !processes->program || probe_program_covers_forks(processes->program);
    return MAX(processes->without_breakpoints_ns, are_covered ? 0 : processes->after_fork_ns);
}
