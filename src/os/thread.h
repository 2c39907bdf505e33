/* Threads that work in the background. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that blocks every signal but its own faults. Sets errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* How many CPUs this thread may run on. */
unsigned usable_cpu_count(void);

/* Closes a descriptor on a thread of its own. The kernel waits tens of milliseconds for RCU when a
 * probe's link is closed, and these waits overlap. */
void fd_close_in_background(int fd);

/* Asks that the calling thread run as soon as it wakes, as far as it has the privilege. */
void thread_raise_priority(void);

/* Puts the calling thread under SCHED_BATCH for a scope: it keeps its share of the CPU, but does
 * not preempt the target when it wakes. A policy that the user chose is left alone. */
struct batch_policy {
    bool changed_policy;
};

struct batch_policy batch_policy_begin(void);
void batch_policy_fini(struct batch_policy *policy);
