/* Copies the part of the current thread's user stack that is in use: see protocol.h. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_helpers.h>

#include "protocol.h"
#include "vmlinux_min.h"

/* Copying this much costs less than asking where the mapping ends. */
#define NEAR_BYTES (64 * 1024)

struct piece_buffer {
    struct stack_piece head;
    __u8 bytes[STACK_PIECE_BYTES];
};

const char LICENSE[] SEC("license") = "Dual MIT/GPL";
const volatile struct sample_settings settings = {0};

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} rings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct piece_buffer);
} buffers SEC(".maps");

/* By thread: how much to copy of an open-ended stack, where NEAR_BYTES proved too little. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, __u64);
} copy_sizes SEC(".maps");

struct copy {
    void *sample;
    struct piece_buffer *buffer;
    __u64 next, end;
    __u64 by_pages_until; /* a larger read has met a hole before this address */
    __u64 ring_is_full;
};

static __always_inline __u64 lesser(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

static long note_mapping_end(struct task_struct *task __attribute__((unused)),
                             struct vm_area_struct *mapping, void *end)
{
    *(__u64 *)end = mapping->vm_end;
    return 0;
}

/* Runtimes such as Go's point the register into their heap. On x86-64 the C library's block starts
 * with its own address. */
static __always_inline int is_c_library_storage(__u64 storage)
{
    __u64 first_word = storage;
    if (STORAGE_POINTS_AT_ITSELF)
        bpf_probe_read_user(&first_word, sizeof first_word, (const void *)storage);
    return first_word == storage;
}

/* A main thread's frames lie below its arguments, and those of any other below its thread-local
 * storage, even in a stack that the program has carved out of a huge mapping. 0 for neither. */
static __always_inline __u64 likely_stack_end(struct task_struct *task, __u64 sp)
{
    __u64 ids = bpf_get_current_pid_tgid();
    __u64 arguments = task->mm->start_stack, storage = task->thread.THREAD_POINTER;
    if (arguments - sp <= settings.most_bytes)
        return arguments + sizeof(__u64);
    if (ids >> 32 == (__u32)ids || storage - sp > settings.most_bytes)
        return 0;
    return is_c_library_storage(storage) ? storage : 0;
}

static __always_inline __u64 find_copy_end(struct task_struct *task, __u64 sp,
                                           struct stack_piece *head)
{
    __u64 likely_end = likely_stack_end(task, sp);
    if (likely_end && likely_end - sp <= NEAR_BYTES)
        return likely_end;

    __u64 mapping_end = ~0ULL; /* stays so while the address space is locked */
    bpf_find_vma(task, sp, note_mapping_end, &mapping_end, 0);
    if (likely_end && likely_end <= mapping_end)
        return likely_end;

    __u32 thread = head->thread;
    __u64 *learnt = bpf_map_lookup_elem(&copy_sizes, &thread);
    __u64 end = sp + lesser(learnt ? *learnt : NEAR_BYTES, settings.most_bytes);
    if (end < mapping_end)
        head->flags |= PIECE_OPEN_ENDED;
    return lesser(end, mapping_end);
}

/* One turn of bpf_loop(): 1 ends it. */
static long copy_piece(__u32 turn __attribute__((unused)), void *context)
{
    struct copy *copy = context;
    struct piece_buffer *buffer = copy->buffer;
    int by_pages = copy->next < copy->by_pages_until;
    __u64 left_in_page = settings.page_bytes - (copy->next & (settings.page_bytes - 1));
    __u64 size = lesser(copy->end - copy->next, by_pages ? left_in_page : STACK_PIECE_BYTES);
    barrier_var(size); /* the verifier must see the bound on the very register that is used */
    if (size > STACK_PIECE_BYTES)
        size = STACK_PIECE_BYTES;
    barrier_var(size);

    if (bpf_probe_read_user(buffer->bytes, size, (const void *)copy->next) == 0) {
        buffer->head.address = copy->next;
        buffer->head.size = size;
        long failure = bpf_perf_event_output(copy->sample, &rings, BPF_F_CURRENT_CPU, &buffer->head,
                                             sizeof buffer->head + size);
        copy->ring_is_full = failure == -ENOSPC; /* after any other, the sample is truncated */
        if (failure)
            return 1;
        buffer->head.flags &= ~PIECE_FIRST;
    } else if (!by_pages) {
        copy->by_pages_until = copy->next + size;
        return 0;
    }
    copy->next += size;
    return copy->next >= copy->end;
}

static __always_inline struct piece_buffer *this_cpus_buffer(void)
{
    __u32 only = 0;
    return bpf_map_lookup_elem(&buffers, &only);
}

/* False if a piece found the ring full, and so has been counted as a lost record. */
static __always_inline int copy_user_stack(void *context, struct piece_buffer *buffer)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!task->mm)
        return 1;
    __u64 sp = ((struct pt_regs *)bpf_task_pt_regs(task))->sp;
    if (sp <= RED_ZONE_BYTES)
        return 1;

    buffer->head.thread = (__u32)bpf_get_current_pid_tgid();
    buffer->head.flags = PIECE_FIRST;
    struct copy copy = {
        .sample = context,
        .buffer = buffer,
        .next = sp - RED_ZONE_BYTES,
        .end = find_copy_end(task, sp, &buffer->head),
    };
    bpf_loop(settings.most_bytes / 1024, copy_piece, &copy, 0);
    return !copy.ring_is_full;
}
