/* Finds the parts of the current thread's user stacks that are in use. */
#pragma once

#include "capture_buffer.bpf.h"

/* Copying this much costs less than asking where the mapping ends. */
#define NEAR_BYTES (64 * 1024)

/* Of a stack whose end is not known, until user space has seen how much a walk needs. */
#define FIRST_COPY_BYTES (1024 * 1024)

#define MOST_SIGNAL_FRAME_BYTES (16 * 1024)
#define FXSAVE_BYTES 512

/* By thread: how much to copy of a stack whose end is not known, as a fiber's. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, __u64);
} copy_sizes SEC(".maps");

static __always_inline void set_range(struct capture_buffer *buffer, enum range_kind kind, __u64 sp,
                                      __u64 end)
{
    if (end > sp && sp > RED_ZONE_BYTES)
        buffer->ranges[kind] =
            (struct stack_range){sp - RED_ZONE_BYTES, lesser(end, sp + settings.most_bytes)};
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

static __always_inline __u64 find_copy_end(struct task_struct *task, __u64 sp, __u64 first_bytes,
                                           struct capture_summary *summary)
{
    __u64 likely_end = likely_stack_end(task, sp);
    if (likely_end && likely_end - sp <= NEAR_BYTES)
        return likely_end;

    __u64 mapping_end = ~0ULL; /* stays so while the address space is locked */
    long locked_or_absent = bpf_find_vma(task, sp, note_mapping_end, &mapping_end, 0);
    if (likely_end && likely_end <= mapping_end)
        return likely_end;

    __u32 thread = summary->thread;
    /* In an exec the registers are still the old program's, and lead to nothing worth much. */
    __u64 bytes = locked_or_absent ? NEAR_BYTES : first_bytes;
    summary->extent = locked_or_absent ? EXTENT_LEARNT : EXTENT_GENEROUS;
    __u64 *learnt = bpf_map_lookup_elem(&copy_sizes, &thread);
    if (learnt) {
        bytes = *learnt;
        summary->extent = sp + bytes < mapping_end ? EXTENT_LEARNT : EXTENT_KNOWN;
    }
    __u64 end = sp + lesser(bytes, settings.most_bytes);
    return lesser(end, mapping_end);
}

struct signal_search {
    __u64 stack, place, lowest;
    __u64 interrupted_sp;
};

/* One turn of bpf_loop(): 1 ends it. A `ucontext` names the stack that it lies on. */
static long try_signal_frame(__u32 turn __attribute__((unused)), void *state)
{
    struct signal_search *search = state;
    __u64 stack = 0;
    search->place -= UCONTEXT_ALIGNMENT;
    if (search->place < search->lowest)
        return 1;
    bpf_probe_read_user(&stack, sizeof stack, (const void *)(search->place + UCONTEXT_STACK));
    if (stack != search->stack)
        return 0;
    bpf_probe_read_user(&search->interrupted_sp, sizeof(__u64),
                        (const void *)(search->place + UCONTEXT_SP));
    return 1;
}

/* Likewise for 32-bit x86, whose frame may have no `ucontext`, but has its segment registers. */
static long try_32_bit_frame(__u32 turn __attribute__((unused)), void *state)
{
    enum { USER32_CS = 0x23, USER_SS = 0x2b };
    struct signal_search *search = state;
    struct {
        __u32 cs, flags, sp, ss;
    } saved;
    search->place -= sizeof(__u32);
    if (search->place < search->lowest)
        return 1;
    bpf_probe_read_user(&saved, sizeof saved, (const void *)search->place);
    if ((__u16)saved.cs != USER32_CS || (__u16)saved.ss != USER_SS)
        return 0;
    search->interrupted_sp = saved.sp;
    return 1;
}

/* Gives the stack pointer outside any handler that runs on the alternate stack; 0 if it is lost.
 * The outermost signal frame lies at that stack's top, under registers whose size varies. */
static __always_inline __u64 add_signal_stack(struct capture_buffer *buffer,
                                              struct task_struct *task, __u64 sp)
{
    __u64 start = task->sas_ss_sp, end = start + task->sas_ss_size;
    if (sp - start >= end - start)
        return sp;
    set_range(buffer, RANGE_SIGNAL, sp, end);
    struct signal_search search = {start, (end - LEAST_SIGNAL_FRAME_BYTES) & -UCONTEXT_ALIGNMENT,
                                   sp};
    if (task->mm->start_stack >> 32) {
        bpf_loop(MOST_SIGNAL_FRAME_BYTES / UCONTEXT_ALIGNMENT, try_signal_frame, &search, 0);
    } else {
        search.place = (end - FXSAVE_BYTES) & -sizeof(__u32);
        bpf_loop(MOST_SIGNAL_FRAME_BYTES / sizeof(__u32), try_32_bit_frame, &search, 0);
    }
    return search.interrupted_sp;
}
