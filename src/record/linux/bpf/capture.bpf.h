/* Captures the current thread's user stack, in the cheapest way that is exact: see protocol.h. */
#pragma once

#include "go_stacks.bpf.h"
#include "python_stack.bpf.h"
#include "stack_copy.bpf.h"
#include "stack_walk.bpf.h"
#include "uprobe_pc.bpf.h"

enum capture_purpose { FOR_SAMPLE, FOR_WAIT, FOR_EVENT, FOR_PROBE };

/* A stack of N times `affordable_bytes` is copied at every Nth sample, with N times the weight.
 * That depends only on the stack at hand, so shares stay unbiased. Gives N, or 0 for a sample to
 * drop. */
static __always_inline __u32 downsample(struct capture_buffer *buffer, __u64 bytes)
{
    if (bytes <= settings.affordable_bytes)
        return 1;
    __u64 periods = (bytes - 1) / settings.affordable_bytes + 1;
    return buffer->large_stacks++ % periods ? 0 : periods;
}

static __always_inline int send_summary(void *context, struct capture_buffer *buffer,
                                        __u64 frame_count)
{
    __u64 size = sizeof(struct chunk_header) + sizeof(struct capture_summary);
    buffer->last.summary_header =
        (struct chunk_header){CHUNK_SUMMARY, sizeof(struct capture_summary)};
    if (frame_count) {
        __u32 frames_bytes = (1 + frame_count) * sizeof(__u64);
        buffer->last.frames_header = (struct chunk_header){CHUNK_FRAMES, frames_bytes};
        size += sizeof(struct chunk_header) + frames_bytes;
    }
    return bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &buffer->last,
                                 BOUNDED(size, sizeof buffer->last)) != -ENOSPC;
}

static __always_inline int send_go_thread(void *context, struct capture_buffer *buffer)
{
    __u64 size = sizeof(__u64) + sizeof(struct go_thread);
    buffer->memory.header = (struct chunk_header){CHUNK_SEGMENT, size};
    buffer->memory.chunk.address = GO_THREAD_ADDRESS;
    *(struct go_thread *)buffer->memory.chunk.bytes = buffer->go_thread;
    return bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &buffer->memory,
                                 sizeof(struct chunk_header) + size) != -ENOSPC;
}

/* False as below. */
static __always_inline int copy_stacks(void *context, struct capture_buffer *buffer,
                                       enum capture_purpose purpose, struct task_struct *task,
                                       __u64 own_sp)
{
    struct capture_summary *summary = &buffer->last.summary;
    __builtin_memset(buffer->ranges, 0, sizeof buffer->ranges);
    __u64 sp = add_signal_stack(buffer, task, own_sp), bytes = 0;
    int is_go = sp && add_go_stacks(buffer, sp);
    if (sp && !is_go)
        set_range(
            buffer, RANGE_THREAD, sp,
            find_copy_end(task, sp, purpose != FOR_WAIT ? FIRST_COPY_BYTES : NEAR_BYTES, summary));
    for (int i = 0; i < RANGE_COUNT; i++)
        bytes += buffer->ranges[i].end - buffer->ranges[i].start;
    if (purpose == FOR_SAMPLE && !(summary->periods = downsample(buffer, bytes)))
        return 0;
    for (int i = 0; i < RANGE_COUNT; i++) {
        struct stack_range range = buffer->ranges[i];
        enum chunk_type type =
            own_sp - range.start < range.end - range.start ? CHUNK_STACK : CHUNK_SEGMENT;
        if (range.end && !send_memory(context, buffer, type, range.start, range.end))
            return 0;
    }
    return !is_go || send_go_thread(context, buffer);
}

/* False if no sample is to follow: it was downsampled, or the ring was full, which the kernel has
 * counted as a lost record. */
static __always_inline int capture_user_stack(void *context, enum capture_purpose purpose,
                                              __s64 ran_ns)
{
    __u64 start_ns = bpf_ktime_get_ns(), frame_count = 0;
    struct capture_buffer *buffer = this_cpus_buffer();
    if (!buffer)
        return 1;
    buffer->captures++;
    if (purpose != FOR_PROBE && buffer->is_probing) /* ends the preempted probe's partial capture */
        send_summary(context, buffer, 0);
    struct capture_summary *summary = &buffer->last.summary;
    *summary = (struct capture_summary){
        .ran_ns = ran_ns, .thread = (__u32)bpf_get_current_pid_tgid(), .periods = 1};
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    __u64 sp = regs->sp;
    if (task->mm && sp > RED_ZONE_BYTES) {
        summary->space = address_space_of(task);
        summary->true_pc = purpose <= FOR_WAIT ? pc_before_uprobe(task, regs) : 0;
        if (purpose != FOR_WAIT && !summary->true_pc)
            frame_count = walk_user_stack(buffer, regs, likely_stack_end(task, sp));
        if ((!frame_count && !copy_stacks(context, buffer, purpose, task, sp)) ||
            !capture_python(context, buffer, start_ns))
            return 0;
    }
    summary->cost_ns = bpf_ktime_get_ns() - start_ns;
    return send_summary(context, buffer, frame_count);
}
