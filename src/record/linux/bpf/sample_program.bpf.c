/* The program that runs at each sample, and the two that mark the target's threads for it. */
#include "capture.bpf.h"
#include "target_filter.bpf.h"

SEC("perf_event")
int on_sample(struct overflow *overflow)
{
    if (!is_in_target())
        return 0;
    struct due_count due = count_overflow(overflow);
    if (!due.weight)
        return 0;
    if (settings.most_bytes && !capture_user_stack(overflow, purpose_of(overflow), 0))
        return drop_sample(overflow);
    return keep_sample(overflow, due);
}

/* User space can mark only a process's main thread. */
static __always_inline void inherit_mark(struct task_struct *task, struct task_struct *from)
{
    if (is_marked(from) || is_marked(from->group_leader))
        bpf_task_storage_get(&marks, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

SEC("tp_btf/task_newtask")
int on_new_task(__u64 *arguments)
{
    inherit_mark((void *)arguments[0], bpf_get_current_task_btf());
    return 0;
}

SEC("iter/task")
int mark_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (task)
        inherit_mark(task, task);
    return 0;
}
