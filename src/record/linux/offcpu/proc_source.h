/*
 * Waits without BPF. The scheduler's counts in /proc give each thread's time on a CPU and in the
 * queue for one, and the rest is time blocked. That goes to the stack where the thread is next
 * found asleep. The cost follows the threads, and not their switches.
 */
#pragma once

#include "base/buffer.h"
#include "record/linux/not_sampled.h"
#include "record/linux/offcpu/accounting.h"

/* Set the first two, and leave the rest zero. Without memory, a thread goes uncounted. */
struct wait_poller {
    struct offcpu_account *account;
    struct not_sampled *not_sampled; /* gets each thread's CPU time that samples miss; or NULL */
    struct map threads;
    struct buffer text;
};

void wait_poller_fini(struct wait_poller *poller);

/* Whether this kernel keeps the counts. An error's message is only the reason. */
bool wait_poller_is_possible(struct error *err);

/* Each thread of a running process, counted from that time on. */
void wait_poller_add_process(struct wait_poller *poller, int32_t pid, int64_t time_ns);
void wait_poller_note_fork(struct wait_poller *poller, struct trace_task child);
void wait_poller_note_exit(struct wait_poller *poller, struct trace_task task);
void wait_poller_note_sample(struct wait_poller *poller, const struct trace_sample *sample);

/* Looks at every thread. The trace has had all records up to `known_ns`. */
void wait_poller_poll(struct wait_poller *poller, int64_t known_ns);

/* Enters what is held back of the time before `until_ns`. */
void wait_poller_flush(struct wait_poller *poller, int64_t until_ns);
