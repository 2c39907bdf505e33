/* What the BPF program that follows waits and its reader share. Times are on CLOCK_MONOTONIC. */
#pragma once

#include <linux/types.h>

#include "wait_object.h"

#define WAIT_KERNEL_FRAMES 64
#define WAIT_REGISTER_WORDS 36

/* A wait is blocked until its wake-up, and then waits for a CPU. Either part may be empty. */
enum wait_part { WAIT_BLOCKED, WAIT_RUNNABLE, WAIT_PART_COUNT };

struct wait_span {
    __s64 start_ns, duration_ns;
    __s64 weight_ns; /* more than the duration if it stands for other waits too; or 0 */
};

/* What ended a wait, unless that is not known or was a thread of the target. */
enum wake_cause {
    WAKE_BY_THREAD,
    WAKE_BY_TIMER,
    WAKE_BY_DISK,
    WAKE_BY_NETWORK,
    WAKE_BY_INTERRUPT,
    WAKE_FROM_OUTSIDE,
    WAKE_CAUSE_COUNT
};

struct wait_time {
    __s32 pid, tid; /* in the reader's PID namespace */
    struct wait_span parts[WAIT_PART_COUNT];
    __u64 cause; /* enum wake_cause */
};

struct wait_place {
    __u32 has_registers; /* a kernel thread has none */
    __u32 kernel_frame_count;
    __u64 registers[WAIT_REGISTER_WORDS]; /* the start of the kernel's struct pt_regs */
    __u64 kernel_frames[WAIT_KERNEL_FRAMES];
};

/* Of a wait that has ended, or in a sweep of one that goes on. */
struct wait_report {
    __s64 time_ns;
    struct wait_time time;
    struct wait_place place;
    struct wait_object object;
};

/* A thread of the target has ended a wait that will be reported. It has no kernel frames. */
struct wakeup_report {
    __s64 time_ns;
    __s64 woken_ns, weight_ns;
    __s32 pid, tid, woken_tid;
    __u32 has_exited; /* not 0 if the waker is ending, and has no stack any more */
    struct wait_place place;
};

enum wait_scope {
    SCOPE_MARKED, /* the processes that the reader has marked, and what they start */
    SCOPE_CGROUP,
    SCOPE_EVERYTHING,
};

/*
 * A sweep is two passes of a task iterator. The snapshot pass reports each ongoing wait that it has
 * not reported before, and user space then walks those stacks in place. The commit pass gives a
 * struct wait_time for each of those waits that still goes on, which proves that its stack did not
 * change during the walk, and takes that time out of the wait's final report.
 */
enum wait_pass { PASS_SNAPSHOT, PASS_COMMIT };

/* The reader sets it before each pass. */
struct offcpu_config {
    __s64 period_ns;
    __u64 cgroup_id;
    __u32 scope;       /* enum wait_scope */
    __u32 pass;        /* enum wait_pass */
    __s64 until_ns;    /* time is committed up to here; a wait not seen to begin counts from here */
    __s64 begun_by_ns; /* younger waits get no snapshot */
};

/* Stratified sampling of waits shorter than the period. A thread's short waits are laid end to end,
 * and one random instant is drawn in each period of that total. A wait that covers an instant is
 * reported with the weight of one period, so its expected weight is its duration. The members are
 * in fixed point: 1 << 30 is one period. */
struct duration_sampler {
    __s64 accumulated, next_sample_at;
};

/* What the kernel keeps for each thread of the target. All zeros is one that runs. */
struct waiter {
    __s64 left_ns;  /* when it left the CPU, which also tells one wait from another */
    __s64 since_ns; /* the start of the time that has not been committed */
    __s64 woken_ns;
    __s64 blocked_weight_ns; /* as drawn when it was woken; or -1 */
    __u64 cause;
    __s64 snapshot_ns; /* the `left_ns` of the last wait that has had a snapshot */
    __s64 arrived_ns;
    __s64 ran_ns; /* until it last left the CPU */
    struct duration_sampler samplers[WAIT_PART_COUNT];
};
