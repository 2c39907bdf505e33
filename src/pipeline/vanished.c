/* Threads whose exit is never told: they had left the cgroup, or the record was lost. */
#include <errno.h>
#include <signal.h>

#include "os/clock.h"
#include "pipeline/state.h"

#define ROLL_CALL_NS NS_PER_SECOND

static bool has_gone(int32_t pid, int32_t tid)
{
    return pid > 0 && tid > 0 && tgkill(pid, tid, 0) != 0 && errno == ESRCH;
}

/* Records arrive late, so a thread is given up only at the roll call after the one it missed. */
static void call_roll(struct pipeline *pipeline, struct live_process *process, int64_t now_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&process->threads, entry));) {
        struct live_thread *thread = entry->pointer;
        int32_t tid = (int32_t)entry->key;
        bool was_missing = thread->is_missing;
        thread->is_missing = !thread->exited && has_gone(process->pid, tid);
        if (was_missing && thread->is_missing)
            pipeline_exit(pipeline, (struct task){now_ns, process->pid, tid});
    }
}

void trace_retire_vanished(struct pipeline *pipeline, int64_t now_ns)
{
    trace_release_exited(pipeline, now_ns);
    if (now_ns < pipeline->next_roll_call_ns)
        return;
    for (struct map_entry *entry = NULL; (entry = map_next(&pipeline->processes, entry));)
        call_roll(pipeline, entry->pointer, now_ns);
    pipeline->next_roll_call_ns = clock_monotonic_ns() + ROLL_CALL_NS;
}
