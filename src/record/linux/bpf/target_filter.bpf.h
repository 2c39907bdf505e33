/*
 * Lets an event that is open on a whole CPU sample only the target's threads, which are marked.
 *
 * Such an event asks for no registers, callchain or stack, since the kernel would gather those
 * before it runs the program. The program drops every other task first, and for a marked one has
 * the sample written by a second event, which does ask for them. Each evsel has such a pair on each
 * CPU, and the cookie that the program was attached with says which evsel has overflowed.
 */
#pragma once

#include "capture_buffer.bpf.h"

/* struct bpf_perf_event_data, whose header needs the target's <asm/ptrace.h>. */
struct overflow {
    __u8 registers[SAVED_REGISTER_BYTES];
    __u64 period;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} marks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} sample_writers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MOST_EVSELS);
    __type(key, __u32);
    __type(value, __u64);
} lost_captures SEC(".maps");

static __always_inline int is_marked(struct task_struct *task)
{
    return bpf_task_storage_get(&marks, task, 0, 0) != 0;
}

static __always_inline int is_in_target(void)
{
    return !settings.filters || is_marked(bpf_get_current_task_btf());
}

/* The program's result: with 1, the kernel writes the sample of the event that overflowed. */
static __always_inline int keep_sample(struct overflow *overflow)
{
    if (!settings.filters)
        return 1;
    __u64 period = overflow->period;
    __u32 slot = writer_slot(bpf_get_smp_processor_id(), bpf_get_attach_cookie(overflow));
    bpf_perf_event_output(overflow, &sample_writers, slot, &period, sizeof period);
    return 0;
}

/* Likewise, for a sample without a capture. Unless it was thinned out, the kernel has counted a
 * loss, but under the event that writes the captures of all evsels. */
static __always_inline int drop_sample(struct overflow *overflow)
{
    __u32 evsel = bpf_get_attach_cookie(overflow);
    __u64 *lost = bpf_map_lookup_elem(&lost_captures, &evsel);
    struct capture_buffer *buffer = this_cpus_buffer();
    if (lost && buffer && buffer->last.summary.periods)
        __sync_fetch_and_add(lost, 1);
    return 0;
}
