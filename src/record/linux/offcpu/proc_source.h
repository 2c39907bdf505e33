/*
 * Off-CPU time without BPF. /proc/PID/schedstat gives each thread's time on a CPU and in the run
 * queue, and the rest is time blocked. That is charged to the stack at which the thread is next
 * found asleep. The cost grows with the number of threads, and not with their switches.
 */
#pragma once

#include "base/buffer.h"
#include "record/linux/offcpu/accounting.h"
#include "record/linux/target/not_sampled.h"

/* Set the first two, and leave the rest zero. Without memory, a thread goes uncounted. */
struct offcpu_proc {
    struct offcpu_account *account;
    struct not_sampled *not_sampled; /* gets each thread's CPU time that samples miss; or NULL */
    struct map threads;
    struct buffer text;
};

void offcpu_proc_fini(struct offcpu_proc *poller);

/* Whether this kernel keeps the counts. An error's message is only the reason. */
bool offcpu_proc_is_possible(struct error *err);

/* Each thread of a running process, counted from that time on. */
void offcpu_proc_add_process(struct offcpu_proc *poller, int32_t pid, int64_t time_ns);
void offcpu_proc_note_fork(struct offcpu_proc *poller, struct task child);
void offcpu_proc_note_exit(struct offcpu_proc *poller, struct task task);
void offcpu_proc_note_sample(struct offcpu_proc *poller, const struct raw_sample *sample);

/* Looks at every thread. The pipeline has had all records up to `known_ns`. */
void offcpu_proc_poll(struct offcpu_proc *poller, int64_t known_ns);

/* Enters what is held back of the time before `until_ns`. */
void offcpu_proc_flush(struct offcpu_proc *poller, int64_t until_ns);
