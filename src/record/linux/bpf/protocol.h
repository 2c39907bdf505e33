/*
 * What the BPF programs and user space share.
 *
 * Before a sample or a wait is written, the programs write a capture of the thread's stack into the
 * same ring. It is a series of bpf-output records, each holding one or more typed chunks: the
 * memory that was copied, and last a summary. Where BPF could walk the stack itself, the frames
 * come with the summary, and there is no memory. A runtime's chunks come before the summary too.
 *
 * The kernel then writes an ordinary sample. So there is one decoder, PIDs are right in any
 * namespace, and the kernel counts the losses.
 */
#pragma once

#include <linux/types.h>

#include "unwind/rule_table.h"

#define MOST_CHUNK_BYTES 16384

enum chunk_type {
    CHUNK_STACK,   /* struct memory_chunk; in rising order, and a gap between two is a hole */
    CHUNK_SEGMENT, /* struct memory_chunk: another of the thread's stacks, or a runtime's data */
    CHUNK_SUMMARY, /* struct capture_summary */
    CHUNK_FRAMES,  /* struct frames_chunk */
    CHUNK_WAIT,    /* struct wait_report, in place of a sample; so are the next three */
    CHUNK_WAKEUP,  /* struct wakeup_report */
    CHUNK_PROBED,  /* struct probed_sample */
    CHUNK_HIT,     /* struct probe_hit, which has no capture */
    FIRST_RUNTIME_CHUNK = 0x100, /* from here on they are a sample's `runtime_data` */
};

struct chunk_header {
    __u32 type; /* enum chunk_type */
    __u32 size; /* of what follows it */
};

struct memory_chunk {
    __u64 address;
    __u8 bytes[MOST_CHUNK_BYTES]; /* as many as the header leaves */
};

/* What decided where the copy of a stack ends. */
enum copy_extent {
    EXTENT_KNOWN,    /* the end of the stack, or of its mapping */
    EXTENT_GENEROUS, /* a first guess */
    EXTENT_LEARNT,   /* what earlier walks of the thread needed */
};

struct capture_summary {
    __u64 space;   /* stands for the address space, in the keys of published rules */
    __u64 true_pc; /* if a uprobe has moved the program counter; or 0 */
    __s64 ran_ns;  /* by the thread so far, if waits are followed; or 0 */
    __u32 thread;  /* as the kernel numbers it, outside any PID namespace */
    __u32 cost_ns; /* how long the capture kept the thread from running */
    __u32 periods; /* that the sample stands for: over 1 if large stacks are downsampled */
    __u32 extent;  /* enum copy_extent */
};

/* The key of the event through which the filter writes an evsel's samples on a CPU. */
enum { MOST_EVSELS = 32 };

static inline __u32 writer_slot(__u32 cpu, __u32 evsel)
{
    return cpu * MOST_EVSELS + evsel;
}

/* Fixed before a program is loaded. */
struct sample_settings {
    __u64 page_bytes;
    __u64 most_bytes;       /* of a stack; 0 leaves stacks to the kernel */
    __u64 filters;          /* see target_filter.bpf.h */
    __u64 affordable_bytes; /* to copy at every sample; larger stacks are sampled less often */
    __u64 period_ns;        /* between the samples of a counted event: see count_sampler.bpf.h */
    __u64 fixed_stride;     /* in place of that; or 0 */
    __u64 counted_evsels;   /* a bit for each whose trigger fires at every occurrence */
};

/* What a sample of a counted event stands for, and what no sample will. */
struct due_count {
    __u64 weight, unsampled;
};

/* All zeros picks the first. */
struct count_sampler {
    struct due_count due;
    __u64 stride, gap;
    __u64 window_ns, in_window, picks;
};
