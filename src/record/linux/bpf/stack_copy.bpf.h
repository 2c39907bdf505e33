/* Finds the part of the current thread's user stack that is in use, and sends memory as chunks. */
#pragma once

#include "capture_buffer.bpf.h"

/* Copying this much costs less than asking where the mapping ends. */
#define NEAR_BYTES (64 * 1024)

/* By thread: how much to copy of an open-ended stack, where NEAR_BYTES proved too little. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, __u64);
} copy_sizes SEC(".maps");

struct copy {
    void *context;
    struct capture_buffer *buffer;
    __u64 next, end;
    __u64 by_pages_until; /* a larger read has met a hole before this address */
    __u64 ring_is_full;
};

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

static __always_inline __u64 find_copy_end(struct task_struct *task, __u64 sp, __u64 likely_end,
                                           struct capture_summary *summary)
{
    if (likely_end && likely_end - sp <= NEAR_BYTES)
        return likely_end;

    __u64 mapping_end = ~0ULL; /* stays so while the address space is locked */
    bpf_find_vma(task, sp, note_mapping_end, &mapping_end, 0);
    if (likely_end && likely_end <= mapping_end)
        return likely_end;

    __u32 thread = summary->thread;
    __u64 *learnt = bpf_map_lookup_elem(&copy_sizes, &thread);
    __u64 end = sp + lesser(learnt ? *learnt : NEAR_BYTES, settings.most_bytes);
    summary->is_open_ended = end < mapping_end;
    return lesser(end, mapping_end);
}

/* One turn of bpf_loop(): 1 ends it. */
static long send_chunk(__u32 turn __attribute__((unused)), void *state)
{
    struct copy *copy = state;
    struct capture_buffer *buffer = copy->buffer;
    int by_pages = copy->next < copy->by_pages_until;
    __u64 left_in_page = settings.page_bytes - (copy->next & (settings.page_bytes - 1));
    __u64 size = BOUNDED(lesser(copy->end - copy->next, by_pages ? left_in_page : MOST_CHUNK_BYTES),
                         MOST_CHUNK_BYTES);
    if (bpf_probe_read_user(buffer->memory.chunk.bytes, size, (const void *)copy->next) == 0) {
        buffer->memory.chunk.address = copy->next;
        buffer->memory.header.size = sizeof(__u64) + size;
        long failure =
            bpf_perf_event_output(copy->context, &rings, BPF_F_CURRENT_CPU, &buffer->memory,
                                  offsetof(typeof(buffer->memory), chunk.bytes) + size);
        copy->ring_is_full = failure == -ENOSPC; /* after any other, the sample is truncated */
        if (failure)
            return 1;
    } else if (!by_pages) {
        copy->by_pages_until = copy->next + size;
        return 0;
    }
    copy->next += size;
    return copy->next >= copy->end;
}

/* Sends the pages of a range that can be read. False if the ring is full. */
static __always_inline int send_memory(void *context, struct capture_buffer *buffer,
                                       enum chunk_type type, __u64 start, __u64 end)
{
    struct copy copy = {context, buffer, start & -CACHE_LINE_BYTES, end, 0, 0};
    buffer->memory.header.type = type;
    bpf_loop(settings.most_bytes / 1024, send_chunk, &copy, 0);
    return !copy.ring_is_full;
}
