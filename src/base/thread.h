/* Threads that work in the background. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts one that takes no signals: those are for the program's own threads. Sets errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
