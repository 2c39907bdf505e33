#include "os/ordered_work.h"

#include "base/numbers.h"
#include "base/vector.h"
#include "os/thread.h"

/* Results that may wait beyond one for each thread, so that a slow job stalls nobody. */
enum { SPARE_SLOTS = 2 };

struct slot {
    void *result;
    bool is_done;
};

struct pool {
    const struct ordered_work *work;
    VECTOR(pthread_t) workers;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct slot *slots; /* a ring */
    size_t slot_count;
    size_t started, taken, end; /* numbers of jobs */
};

/* Runs the next job, or else waits for a change. The mutex is held before and after. */
static void work_or_wait(struct pool *pool)
{
    if (pool->started >= MIN(pool->end, pool->taken + pool->slot_count)) {
        pthread_cond_wait(&pool->changed, &pool->mutex);
        return;
    }
    size_t job = pool->started++;
    pthread_mutex_unlock(&pool->mutex);
    void *result = pool->work->produce(pool->work->context, job);
    pthread_mutex_lock(&pool->mutex);
    pool->slots[job % pool->slot_count] = (struct slot){result, true};
    pthread_cond_broadcast(&pool->changed);
}

static void *run_worker(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (pool->started < pool->end)
        work_or_wait(pool);
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

static void *take_next(struct pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct slot *slot = &pool->slots[pool->taken % pool->slot_count];
    while (!slot->is_done)
        work_or_wait(pool);
    void *result = slot->result;
    *slot = (struct slot){0};
    pool->taken++;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->mutex);
    return result;
}

static void pool_fini(struct pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    pool->end = 0;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->mutex);
    for (size_t i = 0; i < pool->workers.count; i++)
        pthread_join(pool->workers.items[i], NULL);
    for (size_t i = 0; pool->slots && i < pool->slot_count; i++)
        if (pool->slots[i].result)
            pool->work->release(pool->slots[i].result);
    vector_fini(&pool->workers);
    free(pool->slots);
}

bool ordered_work_run(const struct ordered_work *work, struct error *err)
{
    size_t threads = MIN(usable_cpu_count(), work->count);
    SCOPED(pool) pool = {
        .work = work,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .slots = array_new(threads + SPARE_SLOTS, sizeof(struct slot)),
        .slot_count = threads + SPARE_SLOTS,
        .end = work->count,
    };
    if (!pool.slots || !vector_reserve(&pool.workers, threads))
        return fail_memory(err);
    /* The caller works too, so it can do without threads that fail to start. */
    while (pool.workers.count + 1 < threads &&
           thread_start(&pool.workers.items[pool.workers.count], run_worker, &pool))
        pool.workers.count++;
    for (size_t job = 0; job < work->count; job++) {
        void *result = take_next(&pool);
        if (!result)
            return fail_memory(err);
        bool consumed = work->consume(work->context, job, result, err);
        work->release(result);
        if (!consumed)
            return false;
    }
    return true;
}
