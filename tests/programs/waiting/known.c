/* Sleeps, waits on a lock, reads a pipe and computes, in ROUNDS rounds of about MILLISECONDS each,
 * and prints the nanoseconds that each took by its own clock. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "steps.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;
static int ends[2], rounds;
static long unit_us;

STEP asleep(void)
{
    sink += usleep(unit_us * 4 / 10);
}

STEP locked_out(void)
{
    pthread_mutex_lock(&lock);
    sink += pthread_mutex_unlock(&lock);
}

STEP reading(void)
{
    char byte;
    sink += read(ends[0], &byte, 1);
}

STEP computing(void)
{
    compute_for(unit_us * 1000 * 2 / 10);
}

static void *partner(void *unused)
{
    pthread_setname_np(pthread_self(), "partner");
    for (int round = 0; round < rounds; round++) {
        pthread_mutex_lock(&lock);
        pthread_barrier_wait(&turn);
        usleep(unit_us * 25 / 100);
        pthread_mutex_unlock(&lock);
        usleep(unit_us * 15 / 100);
        sink += write(ends[1], "", 1);
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static long timed(void (*step)(void))
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    step();
    return now_ns(CLOCK_MONOTONIC) - start_ns;
}

int main(int count, char **words)
{
    pthread_t thread;
    long lock_ns = 0, pipe_ns = 0, sleep_ns = 0, compute_ns = 0;
    if (count != 3 || pipe(ends) != 0)
        return 2;
    rounds = atoi(words[1]);
    unit_us = atol(words[2]) * 1000;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, partner, NULL);
    for (int round = 0; round < rounds; round++) {
        pthread_barrier_wait(&turn);
        lock_ns += timed(locked_out);
        pipe_ns += timed(reading);
        pthread_barrier_wait(&turn);
        compute_ns += timed(computing);
        sleep_ns += timed(asleep);
    }
    pthread_join(thread, NULL);
    printf("{\"asleep\": %ld, \"locked_out\": %ld, \"reading\": %ld, \"computing\": %ld}\n",
           sleep_ns, lock_ns, pipe_ns, compute_ns);
}
