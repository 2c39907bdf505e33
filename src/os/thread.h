/* Threads that work in the background. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts one that takes no signals but its faults. Sets errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* While the calling thread is patient it keeps its share of the CPU, but preempts nothing when it
 * wakes. A policy that the user chose is left alone. */
struct patience {
    bool changed_policy;
};

struct patience patience_begin(void);
void patience_fini(struct patience *patience);
