/* workers [US]: two workers get a job every US. In it they wait on a condition too, though only
 * briefly. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "steps.h"

enum { WORKERS = 2, JOBS = 2, JOB_US = 300000, COMPUTE_NS = 10000000, ANSWER_NS = 5000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER, never = PTHREAD_COND_INITIALIZER;
static int posted;

STEP take_job(int job)
{
    pthread_mutex_lock(&lock);
    while (posted < job)
        pthread_cond_wait(&has_job, &lock);
    sink += pthread_mutex_unlock(&lock);
}

STEP compute(void)
{
    compute_for(COMPUTE_NS);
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
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int job = 1; job <= JOBS; job++) {
        usleep(argc > 1 ? atoi(argv[1]) : JOB_US);
        pthread_mutex_lock(&lock);
        posted = job;
        pthread_cond_broadcast(&has_job);
        pthread_mutex_unlock(&lock);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}
