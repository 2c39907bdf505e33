/* Threads that work in the background. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that blocks every signal but its own faults. Sets errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* How many CPUs this thread may run on. */
unsigned usable_cpu_count(void);

/* Puts the calling thread under SCHED_BATCH for a scope: it keeps its share of the CPU, but does
 * not preempt the target when it wakes. A policy that the user chose is left alone. */
struct batch_policy {
    bool changed_policy;
};

struct batch_policy batch_policy_begin(void);
void batch_policy_fini(struct batch_policy *policy);
