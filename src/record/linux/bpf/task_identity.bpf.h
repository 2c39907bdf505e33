/* Who a task is to the recorder: its IDs in the recorder's PID namespace, and its cgroup. */
#pragma once

#include <bpf/bpf_core_read.h>

#define DEEPEST_CGROUP 32

void *reader_namespace;
__u32 reader_level;

static __always_inline struct upid *numbers_at(struct pid *pid, __u32 level)
{
    return (struct upid *)((char *)pid->numbers + level * bpf_core_type_size(struct upid));
}

/* Call it in a thread of the recorder's, before reader_id(). */
static __always_inline void learn_reader_namespace(void)
{
    struct task_struct *reader = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(reader, thread_pid);
    reader_level = BPF_CORE_READ(pid, level);
    struct upid *number = numbers_at(pid, reader_level);
    reader_namespace = BPF_CORE_READ(number, ns);
}

/* 0 outside the reader's namespace. */
static __always_inline int reader_id(struct pid *pid)
{
    struct upid *number = numbers_at(pid, reader_level);
    if (BPF_CORE_READ(pid, level) < reader_level || BPF_CORE_READ(number, ns) != reader_namespace)
        return 0;
    return BPF_CORE_READ(number, nr);
}

static __always_inline void identify(__s32 *pid, __s32 *tid, struct task_struct *task)
{
    *tid = reader_level ? reader_id(BPF_CORE_READ(task, thread_pid)) : task->pid;
    *pid = reader_level ? reader_id(BPF_CORE_READ(task, group_leader, thread_pid)) : task->tgid;
}

/* In the hierarchy that perf events follow. */
static __always_inline int is_in_cgroup(struct task_struct *task, __u64 cgroup_id)
{
    if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
        return 0;
    __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    struct cgroup_subsys_state *state = 0;
    bpf_probe_read_kernel(&state, sizeof state, (char *)set->subsys + controller * sizeof state);
    for (int depth = 0; state && depth < DEEPEST_CGROUP; depth++) {
        if (BPF_CORE_READ(state, cgroup, kn, id) == cgroup_id)
            return 1;
        state = BPF_CORE_READ(state, parent);
    }
    return 0;
}

static __always_inline void save_registers(struct wait_place *place, struct task_struct *task)
{
    struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);
    place->has_registers =
        !(task->flags & PF_KTHREAD) && registers->sp &&
        bpf_probe_read_kernel(place->registers, sizeof(__u64) * SAVED_WORDS, registers) == 0;
}
