/* A pool of IDLE threads that get no work, TICKING threads that wake every 5 ms, and a main thread
 * that works and rests in turn for MILLISECONDS. It says "ready" once all have started. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "steps.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t started;

static void *await_work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&started);
    pthread_mutex_lock(&lock);
    while (pthread_cond_wait(&has_work, &lock) == 0)
        continue;
    abort();
}

/* A tracer that stopped the thread would cut a sleep short. */
static void *tick(void *name)
{
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&started);
    while (usleep(5000) == 0)
        continue;
    abort();
}

STEP work(void)
{
    compute_for(10000000);
}

STEP rest(void)
{
    sink += usleep(40000);
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    int idle = atoi(words[1]), threads = idle + atoi(words[2]);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    pthread_barrier_init(&started, NULL, threads + 1);
    for (int i = 0; i < threads; i++)
        if (pthread_create(&(pthread_t){0}, &small, i < idle ? await_work : tick,
                           i < idle ? "idler" : "ticker") != 0)
            return 1;
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    for (long end_ns = now_ns(CLOCK_MONOTONIC) + atol(words[3]) * 1000000;
         now_ns(CLOCK_MONOTONIC) < end_ns;) {
        work();
        rest();
    }
}
