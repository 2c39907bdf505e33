/* workers [US]: two workers get a job every US, and compute for a thirtieth of that. In it they
 * wait on a condition too, though only briefly. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "steps.h"

enum { WORKERS = 2, JOBS = 2, ANSWER_NS = 5000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER, never = PTHREAD_COND_INITIALIZER;
static int posted;
static long job_us = 300000;

STEP take_job(int job)
{
    pthread_mutex_lock(&lock);
    while (posted < job)
        pthread_cond_wait(&has_job, &lock);
    sink += pthread_mutex_unlock(&lock);
}

STEP compute(void)
{
    compute_for(job_us * 1000 / 30);
}

STEP await_answer(void)
{
    long end_ns = now_ns(CLOCK_REALTIME) + ANSWER_NS;
    pthread_mutex_lock(&lock);
    pthread_cond_timedwait(&never, &lock,
                           &(struct timespec){end_ns / 1000000000, end_ns % 1000000000});
    sink += pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int job = 1; job <= JOBS; job++) {
        take_job(job);
        compute();
        await_answer();
    }
    return unused;
}

int main(int argc, char **argv)
{
    job_us = argc > 1 ? atol(argv[1]) : job_us;
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int job = 1; job <= JOBS; job++) {
        usleep(job_us);
        pthread_mutex_lock(&lock);
        posted = job;
        pthread_cond_broadcast(&has_job);
        pthread_mutex_unlock(&lock);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}
