#include "os/ordered_work.h"

#include <sched.h>

#include "base/numbers.h"
#include "base/vector.h"
#include "os/thread.h"

/* Results that may wait beyond one for each thread, so that a slow job stalls nobody. */
enum { SPARE_SLOTS = 2 };

struct slot {
    void *result;
    bool is_done;
};

struct crew {
    const struct ordered_work *work;
    VECTOR(pthread_t) helpers;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct slot *slots; /* a ring */
    size_t slot_count;
    size_t started, taken, end; /* numbers of jobs */
};

/* Runs the next job, or else waits for a change. The mutex is held before and after. */
static void work_or_wait(struct crew *crew)
{
    if (crew->started >= MIN(crew->end, crew->taken + crew->slot_count)) {
        pthread_cond_wait(&crew->changed, &crew->mutex);
        return;
    }
    size_t job = crew->started++;
    pthread_mutex_unlock(&crew->mutex);
    void *result = crew->work->produce(crew->work->context, job);
    pthread_mutex_lock(&crew->mutex);
    crew->slots[job % crew->slot_count] = (struct slot){result, true};
    pthread_cond_broadcast(&crew->changed);
}

static void *help(void *argument)
{
    struct crew *crew = argument;
    pthread_mutex_lock(&crew->mutex);
    while (crew->started < crew->end)
        work_or_wait(crew);
    pthread_mutex_unlock(&crew->mutex);
    return NULL;
}

static void *take_next(struct crew *crew)
{
    pthread_mutex_lock(&crew->mutex);
    struct slot *slot = &crew->slots[crew->taken % crew->slot_count];
    while (!slot->is_done)
        work_or_wait(crew);
    void *result = slot->result;
    *slot = (struct slot){0};
    crew->taken++;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->mutex);
    return result;
}

static void crew_fini(struct crew *crew)
{
    pthread_mutex_lock(&crew->mutex);
    crew->end = 0;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->mutex);
    for (size_t i = 0; i < crew->helpers.count; i++)
        pthread_join(crew->helpers.items[i], NULL);
    for (size_t i = 0; crew->slots && i < crew->slot_count; i++)
        if (crew->slots[i].result)
            crew->work->release(crew->slots[i].result);
    vector_fini(&crew->helpers);
    free(crew->slots);
}

static size_t usable_cores(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : CPU_SETSIZE;
}

bool ordered_work_run(const struct ordered_work *work, struct error *err)
{
    size_t threads = MIN(usable_cores(), work->count);
    SCOPED(crew) crew = {
        .work = work,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .slots = array_new(threads + SPARE_SLOTS, sizeof(struct slot)),
        .slot_count = threads + SPARE_SLOTS,
        .end = work->count,
    };
    if (!crew.slots || !vector_reserve(&crew.helpers, threads))
        return fail_memory(err);
    /* The caller works too, so it can do without helpers that fail to start. */
    while (crew.helpers.count + 1 < threads &&
           thread_start(&crew.helpers.items[crew.helpers.count], help, &crew))
        crew.helpers.count++;
    for (size_t job = 0; job < work->count; job++) {
        void *result = take_next(&crew);
        if (!result)
            return fail_memory(err);
        bool consumed = work->consume(work->context, job, result, err);
        work->release(result);
        if (!consumed)
            return false;
    }
    return true;
}
