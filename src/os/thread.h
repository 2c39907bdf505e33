/* Threads that work in the background. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts one that takes no signals but its faults. Sets errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* While the calling thread is patient it keeps its share of the CPU, but preempts nothing when it
 * wakes. A policy that the user chose is left alone. */
struct batch_policy {
    bool changed_policy;
};

struct batch_policy batch_policy_begin(void);
void batch_policy_fini(struct batch_policy *policy);
