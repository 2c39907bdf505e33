/* Threads that work in the background. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts one that takes no signals but its faults: they are for the program's threads. Sets errno.
 */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
