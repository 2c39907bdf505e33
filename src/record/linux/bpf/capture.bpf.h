/* Captures the current thread's user stack, in the cheapest way that is exact: see protocol.h. */
#pragma once

#include "stack_copy.bpf.h"
#include "stack_walk.bpf.h"

enum capture_purpose { FOR_SAMPLE, FOR_WAIT };

/* A stack that costs N times what can be afforded is copied at every Nth sample. That depends only
 * on the stack at hand, so shares stay unbiased. Gives N, or 0 for a sample to pass over. */
static __always_inline __u32 thin_out(struct capture_buffer *buffer, __u64 bytes)
{
    if (bytes <= settings.affordable_bytes)
        return 1;
    __u64 periods = (bytes - 1) / settings.affordable_bytes + 1;
    return buffer->dear_samples++ % periods ? 0 : periods;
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

/* False if no sample is to follow: it was thinned out, or the ring was full, which the kernel has
 * counted as a lost record. */
static __always_inline int capture_user_stack(void *context, enum capture_purpose purpose,
                                              __s64 ran_ns)
{
    __u64 start_ns = bpf_ktime_get_ns(), frame_count = 0;
    struct capture_buffer *buffer = this_cpus_buffer();
    if (!buffer)
        return 1;
    struct capture_summary *summary = &buffer->last.summary;
    *summary = (struct capture_summary){
        .ran_ns = ran_ns, .thread = (__u32)bpf_get_current_pid_tgid(), .periods = 1};
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
    __u64 sp = regs->sp;
    if (task->mm && sp > RED_ZONE_BYTES) {
        summary->space = address_space_of(task);
        __u64 likely_end = likely_stack_end(task, sp);
        frame_count = purpose == FOR_SAMPLE ? walk_user_stack(buffer, regs, likely_end) : 0;
        if (!frame_count) {
            __u64 end = find_copy_end(task, sp, likely_end, summary);
            if (purpose == FOR_SAMPLE && !(summary->periods = thin_out(buffer, end - sp)))
                return 0;
            if (!send_memory(context, buffer, CHUNK_STACK, sp - RED_ZONE_BYTES, end))
                return 0;
        }
    }
    summary->cost_ns = bpf_ktime_get_ns() - start_ns;
    return send_summary(context, buffer, frame_count);
}
