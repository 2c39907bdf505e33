/*
 * Walks the current thread's user stack by the rules that user space has published, so that a
 * sample puts a word for each frame into the ring, and large frames are not even read. It is the
 * unwinder's own fast path, run on live memory, so no stale word can mislead it. At the first
 * address without a rule it gives up, and the stack is copied: user space then walks the copy and
 * publishes what was missing.
 */
#pragma once

#include "capture_buffer.bpf.h"

/* A read of user memory costs as much as copying a few KB. So unless the last frame was larger than
 * this, the stack is read ahead into a window, where the next frames are found too. */
#define SMALL_FRAME_BYTES 4096

/* With the mitigations of speculation, a turn of bpf_loop() costs more than leaving a frame. */
#define FRAMES_A_TURN 8

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1 << RULE_BUCKET_BITS);
    __type(key, __u32);
    __type(value, struct rule_bucket);
} published_rules SEC(".maps");

/* A fork keeps it, so workers share their parent's rules. An exec changes it, and so does nearly
 * any loading or unloading of code: user space finds out the rest by `rules_hash`. */
static __always_inline __u64 address_space_of(struct task_struct *task)
{
    struct mm_struct *mm = task->mm;
    return mix_word(mix_word(mix_word(0, mm->start_stack), mm->start_code), mm->exec_vm);
}

/* 0, which is SHORT_NEEDS_ROW, if there is none. */
static __always_inline __u64 find_rule(__u64 key)
{
    __u32 index = bucket_of(key);
    volatile struct rule_bucket *bucket = bpf_map_lookup_elem(&published_rules, &index);
    return bucket ? bucket_find(bucket, key) : 0;
}

static __always_inline int fill_window(struct capture_buffer *buffer, __u64 start, __u64 end)
{
    __u64 size = BOUNDED(end - start, MOST_CHUNK_BYTES);
    int is_read = bpf_probe_read_user(buffer->memory.chunk.bytes, size, (const void *)start) == 0;
    buffer->walk.window_start = start;
    buffer->walk.window_limit = is_read && size >= sizeof(__u64) ? size - sizeof(__u64) + 1 : 0;
    return is_read;
}

static __noinline void move_window(struct capture_buffer *buffer, __u64 address)
{
    const struct walk *walk = &buffer->walk;
    __u64 start = address & -CACHE_LINE_BYTES;
    int reads_ahead = address - walk->sp <= SMALL_FRAME_BYTES && address < walk->stack_end;
    if (!reads_ahead || !fill_window(buffer, start, walk->stack_end))
        fill_window(buffer, start, (address | (settings.page_bytes - 1)) + 1);
}

/* 0, for which no rule is published, if it cannot be read. */
static __always_inline __u64 read_word(struct capture_buffer *buffer, __u64 address)
{
    const struct walk *walk = &buffer->walk;
    if (address - walk->window_start >= walk->window_limit) {
        move_window(buffer, address);
        if (address - walk->window_start >= walk->window_limit)
            return 0;
    }
    __u64 offset = BOUNDED(address - walk->window_start, MOST_CHUNK_BYTES - sizeof(__u64));
    return *(__u64 *)(buffer->memory.chunk.bytes + offset);
}

/* False at the outermost frame, or where the walk gives up. */
static __always_inline int leave_frame(struct capture_buffer *buffer)
{
    struct walk *walk = &buffer->walk;
    struct frames_chunk *frames = &buffer->last.frames;
    __u64 depth = walk->depth++;
    __u64 key = published_key(buffer->last.summary.space, walk->pc, depth != 0);
    if (key != walk->ruled_key)
        walk->rule.bits = find_rule(key);
    walk->ruled_key = key;
    struct short_rule rule = walk->rule.rule;
    frames->addresses[BOUNDED(depth, MOST_WALKED_FRAMES - 1)] = walk->pc;
    frames->rules_hash = mix_word(frames->rules_hash, walk->rule.bits);
    if (rule.kind <= SHORT_OUTERMOST || (rule.kind == SHORT_IN_LINK && depth))
        return 0;

    if (rule.kind == SHORT_FROM_FP && walk->fp_slot) {
        walk->fp = read_word(buffer, walk->fp_slot);
        walk->fp_slot = 0;
    }
    __u64 cfa = (rule.kind == SHORT_FROM_FP ? walk->fp : walk->sp) + rule.frame_offset;
    if (rule.kind == SHORT_IN_LINK)
        walk->pc = walk->link & CODE_ADDRESS_MASK;
    else if (cfa > walk->sp)
        walk->pc = read_word(buffer, cfa - rule.return_depth) & CODE_ADDRESS_MASK;
    else
        return 0;
    if (rule.fp_depth)
        walk->fp_slot = cfa - rule.fp_depth;
    walk->sp = cfa;
    return 1;
}

VERIFIED_ONCE int leave_frames(struct capture_buffer *buffer)
{
    /* The verifier of Linux 6.1 loses track of a narrower counter that is spilled. */
    for (__u64 i = 0; i < FRAMES_A_TURN; i++)
        if (!buffer || !leave_frame(buffer))
            return 0;
    return 1;
}

/* One turn of bpf_loop(): 1 ends it. */
static long take_walk_step(__u32 turn __attribute__((unused)), void *buffer)
{
    return !leave_frames(*(struct capture_buffer **)buffer);
}

/* Gives how many frames it left in the buffer; 0 unless it reached the outermost. */
static __always_inline __u64 walk_user_stack(struct capture_buffer *buffer, struct pt_regs *regs,
                                             __u64 stack_end)
{
    buffer->walk = (struct walk){.pc = regs->PROGRAM_COUNTER,
                                 .sp = regs->sp,
                                 .fp = regs->FRAME_POINTER,
                                 .link = regs->LINK_REGISTER,
                                 .stack_end = stack_end};
    buffer->last.frames.rules_hash = 0;
    struct capture_buffer *on_stack = buffer;
    bpf_loop(MOST_WALKED_FRAMES / FRAMES_A_TURN, take_walk_step, &on_stack, 0);
    return buffer->walk.rule.rule.kind == SHORT_OUTERMOST ? buffer->walk.depth : 0;
}
