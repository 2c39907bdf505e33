/*
 * Lets an event that is open on a whole CPU sample only the target's threads, which are marked.
 *
 * Such an event asks for no registers, callchain or stack, since the kernel would gather those
 * before it runs the program. The program drops every other task first, and for a marked one has
 * the sample written by a second event, which does ask for them. Each evsel has such a pair on each
 * CPU, and the cookie that the program was attached with says which evsel has overflowed.
 */
#pragma once

#include "capture.bpf.h"
#include "count_sampler.bpf.h"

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

static __always_inline int is_counted(struct overflow *overflow)
{
    return settings.counted_evsels &&
           settings.counted_evsels >> bpf_get_attach_cookie(overflow) % MOST_EVSELS & 1;
}

/* Downsampling large stacks would spoil an exact count. */
static __always_inline enum capture_purpose purpose_of(struct overflow *overflow)
{
    return is_counted(overflow) ? FOR_EVENT : FOR_SAMPLE;
}

/* What this overflow stands for; nothing if it is to have no sample. A software event would adapt
 * its period to other tasks too, so it fires every time, and the target's part is counted here. */
static __always_inline struct due_count count_overflow(struct overflow *overflow)
{
    if (!is_counted(overflow))
        return (struct due_count){overflow->period | !overflow->period};
    __u64 evsel = BOUNDED(bpf_get_attach_cookie(overflow), MOST_EVSELS - 1);
    struct capture_buffer *buffer = this_cpus_buffer();
    return buffer && count_sampler_picks(&buffer->samplers[evsel])
               ? count_sampler_take(&buffer->samplers[evsel])
               : (struct due_count){0};
}

/* The program's result: with 1, the kernel writes the sample of the event that overflowed. */
static __always_inline int keep_sample(struct overflow *overflow, struct due_count due)
{
    if (!settings.filters)
        return 1;
    __u32 slot = writer_slot(bpf_get_smp_processor_id(), bpf_get_attach_cookie(overflow));
    bpf_perf_event_output(overflow, &sample_writers, slot, &due, sizeof due);
    return 0;
}

/* Likewise, for a sample without a capture. Unless it was downsampled, the kernel has counted a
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
