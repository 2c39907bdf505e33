/* What every part of a capture uses: the settings, the rings, and a buffer for each CPU. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_helpers.h>

#include "protocol.h"
#include "runtime/cpython/cpython_walk.h"
#include "runtime/go/go_thread.h"
#include "vmlinux_min.h"

/* Some processors copy many times faster between whole cache lines. */
#define CACHE_LINE_BYTES 64

/* The state of stack_walk.bpf.h. It lives in a map, whose values the verifier does not track, so
 * that all iterations of a loop look alike to it. */
struct walk {
    __u64 pc, sp, fp, link;
    __u64 fp_slot;                    /* where the frame pointer is saved; 0 if `fp` has it */
    __u64 stack_end;                  /* 0 if it is not known */
    __u64 window_start, window_limit; /* whole words start less than the limit after the start */
    __u64 ruled_key;                  /* what `rule` is for, which recursion repeats */
    union rule_word rule;
    __u64 depth;
};

/* Of stack_ranges.bpf.h: the thread's own stack or a fiber's, an alternate signal stack, and one
 * that a runtime has. */
enum range_kind { RANGE_THREAD, RANGE_SIGNAL, RANGE_OTHER, RANGE_COUNT };

struct stack_range {
    __u64 start, end;
};

/* Of stack_copy.bpf.h. */
struct copy {
    __u64 next, end;
    __u64 by_pages_until; /* a larger read has met a hole before this address */
    __u64 ring_is_full;
};

/* Of python_stack.bpf.h. */
enum { PYTHON_FRAMES_A_CHUNK = 256, PYTHON_WINDOW_BYTES = 2048 };

struct python_capture {
    struct cpython_walk walk;
    __u64 process; /* stands for it, in the keys of its code */
    __u64 now_ns, ring_is_full;
    __u64 count; /* of the chunk's frames */
    struct {
        struct chunk_header header;
        struct cpython_frame frames[PYTHON_FRAMES_A_CHUNK];
    } chunk;
    __u64 window_start, window_limit; /* whole frames start less than the limit after the start */
    __u64 window[PYTHON_WINDOW_BYTES / sizeof(__u64)];
};

struct __attribute__((aligned(CACHE_LINE_BYTES))) capture_buffer {
    __u8 padding[CACHE_LINE_BYTES - sizeof(struct chunk_header) - sizeof(__u64)];
    struct {
        struct chunk_header header;
        struct memory_chunk chunk;
    } memory;
    struct {
        struct chunk_header summary_header;
        struct capture_summary summary;
        struct chunk_header frames_header;
        struct frames_chunk frames;
    } last;
    struct walk walk;
    struct stack_range ranges[RANGE_COUNT];
    struct copy copy;
    struct go_thread go_thread;
    struct python_capture python;
    __u64 large_stacks;
    __u64 captures;     /* that have begun */
    __u64 is_reporting; /* a wait or a wakeup; what interrupts that takes no capture */
    __u64 is_probing;   /* a probe's capture is under way, and may have been preempted */
    struct count_sampler samplers[MOST_EVSELS];
};

const char LICENSE[] SEC("license") = "Dual MIT/GPL";
const volatile struct sample_settings settings = {0};

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} rings SEC(".maps");

/* The loader gives it an entry for each CPU. Only an array that can be mapped is aligned. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct capture_buffer);
} buffers SEC(".maps");

/* The verifier checks a global function once, and a static one anew on each path that calls it,
 * which takes most of a second under Linux 6.12. It assumes that a pointer argument may be null,
 * and that the result may be anything: `weak` keeps the compiler from assuming more. */
#define VERIFIED_ONCE __attribute__((weak, noinline))

static __always_inline struct capture_buffer *this_cpus_buffer(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&buffers, &cpu);
}

static __always_inline __u64 lesser(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

/* As lesser(), in the form that the verifier needs: a bound on the very register that is used. */
#define BOUNDED(value, most)      \
    ({                            \
        __u64 bounded_ = (value); \
        barrier_var(bounded_);    \
        if (bounded_ > (most))    \
            bounded_ = (most);    \
        barrier_var(bounded_);    \
        bounded_;                 \
    })
