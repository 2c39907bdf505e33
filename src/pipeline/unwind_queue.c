#include "pipeline/unwind_queue.h"

#include <sched.h>
#include <string.h>

#include "base/numbers.h"
#include "os/thread.h"

enum {
    JOB_SAMPLES = 16,
    JOB_STACK_BYTES = 128 * 1024, /* so that a backlog forms in the little that a source can hold */
    JOBS = 64,
    BACKLOG_JOBS = 8,  /* enough to be worth waking a thread for */
    MOST_WORKERS = 16, /* the owner could not feed more */
};

struct job {
    size_t count, stack_bytes;
    struct queued_sample samples[JOB_SAMPLES];
    VECTOR(uint64_t) callchains; /* end to end */

    /* The worker's, from claiming it until it is done. */
    struct unwind_frames walks[JOB_SAMPLES];
    bool has_walk[JOB_SAMPLES];
    VECTOR(struct unwind_frame) frames; /* end to end */
    bool is_done;
};

struct unwind_queue {
    struct unwinder *unwinder;
    commit_sample *commit;
    void *context;
    uint64_t samples_pushed, samples_committed;
    uint64_t committed, next_waking; /* in jobs */
    pthread_t helpers[MOST_WORKERS];
    unsigned helper_count, most_helpers;

    pthread_mutex_t lock; /* of the rest, and of each job's `is_done` */
    pthread_cond_t has_work, has_result;
    uint64_t claimed, published; /* job number `published` is being filled */
    unsigned sleepers;
    bool is_closed;

    struct job jobs[JOBS];
};

struct stepping {
    const struct runtime_instance *runtimes;
    const struct raw_sample *sample;
};

static enum runtime_step step_by_runtimes(void *context, struct walk_position *position)
{
    const struct stepping *stepping = context;
    return runtimes_step(stepping->runtimes, stepping->sample, position);
}

const struct unwind_frames *unwind_sample(struct unwinder *unwinder,
                                          const struct raw_sample *sample,
                                          const struct runtime_instance *runtimes,
                                          struct unwind_space space)
{
    space.step = step_by_runtimes;
    space.step_context = &(struct stepping){runtimes, sample};
    return unwind_stack(unwinder, sample->regs, sample->stack, &space);
}

struct loaded_code {
    const struct address_space *space;
    bool needs_loading;
};

static bool find_loaded_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    struct loaded_code *code = context;
    const struct mapping *mapping = address_space_find(code->space, runtime_addr);
    code->needs_loading |= mapping && mapping->file && !mapping->file->loaded;
    if (!mapping || code->needs_loading)
        return false;
    *region = mapping_code(mapping).region;
    return true;
}

static bool walk(struct job *job, size_t index, struct unwinder *unwinder)
{
    const struct placed_sample *sample = &job->samples[index].placed;
    struct loaded_code code = {sample->view.space};
    const struct unwind_space space = {find_loaded_region, &code,
                                       address_space_version(code.space)};
    const struct unwind_frames *frames =
        unwind_sample(unwinder, &sample->raw, sample->view.runtimes, space);
    if (code.needs_loading || !frames->count ||
        !vector_reserve(&job->frames, job->frames.count + frames->count))
        return false;
    memcpy(job->frames.items + job->frames.count, frames->items,
           frames->count * sizeof *frames->items);
    job->frames.count += frames->count;
    job->walks[index] = *frames;
    return true;
}

/* Claims the next job and does it. The lock is held before and after. */
static void work(struct unwind_queue *queue, struct unwinder *unwinder)
{
    struct job *job = &queue->jobs[queue->claimed++ % JOBS];
    pthread_mutex_unlock(&queue->lock);
    job->frames.count = 0;
    for (size_t i = 0; i < job->count; i++)
        job->has_walk[i] = job->samples[i].placed.raw.regs && walk(job, i, unwinder);
    pthread_mutex_lock(&queue->lock);
    job->is_done = true;
    pthread_cond_signal(&queue->has_result);
}

static void *help(void *context)
{
    struct unwind_queue *queue = context;
    AUTO(unwinder) *unwinder = unwinder_new(NULL);
    pthread_mutex_lock(&queue->lock);
    while (unwinder && !queue->is_closed) {
        if (queue->claimed < queue->published) {
            work(queue, unwinder);
            continue;
        }
        queue->sleepers++;
        pthread_cond_wait(&queue->has_work, &queue->lock);
        queue->sleepers--;
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct unwind_queue *unwind_queue_new(unsigned most_workers, struct unwinder *unwinder,
                                      commit_sample *commit, void *context)
{
    struct unwind_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    cpu_set_t cpus; /* the call fails only where there are more than it holds */
    if (!most_workers)
        most_workers =
            sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MOST_WORKERS;
    queue->most_helpers = MIN(most_workers, MOST_WORKERS) - 1;
    queue->unwinder = unwinder;
    queue->commit = commit;
    queue->context = context;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_result, NULL);
    return queue;
}

void unwind_queue_free(struct unwind_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    for (unsigned i = 0; i < queue->helper_count; i++)
        pthread_join(queue->helpers[i], NULL);
    for (size_t i = 0; i < JOBS; i++) {
        vector_fini(&queue->jobs[i].callchains);
        vector_fini(&queue->jobs[i].frames);
    }
    free(queue);
}

/* The helper that came last gets time to show whether it is enough, before there is another. */
static void publish(struct unwind_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t published = ++queue->published;
    bool needs_help = published - queue->claimed >= BACKLOG_JOBS && published >= queue->next_waking;
    bool has_sleeper = queue->sleepers;
    pthread_mutex_unlock(&queue->lock);
    if (!needs_help)
        return;
    queue->next_waking = published + BACKLOG_JOBS;
    if (has_sleeper)
        pthread_cond_signal(&queue->has_work);
    else if (queue->helper_count < queue->most_helpers &&
             thread_start(&queue->helpers[queue->helper_count], help, queue))
        queue->helper_count++;
}

/* False if no helper had claimed the oldest job, which is then the owner's to unwind as it commits.
 * While a helper is at it, the owner works on later ones. */
static bool await_oldest(struct unwind_queue *queue, struct job *job)
{
    pthread_mutex_lock(&queue->lock);
    bool was_claimed = queue->claimed > queue->committed;
    queue->claimed += !was_claimed;
    while (was_claimed && !job->is_done) {
        if (queue->claimed < queue->published)
            work(queue, queue->unwinder);
        else
            pthread_cond_wait(&queue->has_result, &queue->lock);
    }
    job->is_done = false;
    pthread_mutex_unlock(&queue->lock);
    return was_claimed;
}

static void commit_oldest(struct unwind_queue *queue)
{
    struct job *job = &queue->jobs[queue->committed % JOBS];
    bool is_unwound = await_oldest(queue, job);
    for (size_t i = 0, words = 0, frames = 0; i < job->count; i++) {
        struct raw_sample *raw = &job->samples[i].placed.raw;
        struct unwind_frames *walked = is_unwound && job->has_walk[i] ? &job->walks[i] : NULL;
        raw->callchain = raw->callchain_length ? job->callchains.items + words : NULL;
        words += raw->callchain_length;
        if (walked) {
            walked->items = job->frames.items + frames;
            frames += walked->count;
        }
        queue->commit(queue->context, &job->samples[i], walked);
    }
    queue->samples_committed += job->count;
    queue->committed++;
    job->count = job->stack_bytes = job->callchains.count = 0;
}

bool unwind_queue_push(struct unwind_queue *queue, const struct placed_sample *sample,
                       struct walk_review review)
{
    const struct raw_sample *raw = &sample->raw;
    struct job *job = &queue->jobs[queue->published % JOBS];
    if (!vector_reserve(&job->callchains, job->callchains.count + raw->callchain_length))
        return false;
    for (size_t i = 0; i < raw->callchain_length; i++)
        job->callchains.items[job->callchains.count++] = raw->callchain[i];
    struct queued_sample *queued = &job->samples[job->count++];
    queued->placed = *sample;
    queued->placed.raw.callchain = NULL; /* until the vector has stopped moving */
    queued->review = review;
    queued->stack = raw->stack ? *raw->stack : (struct stack_memory){0};
    queued->placed.raw.stack = &queued->stack;
    if (raw->regs) {
        queued->regs = *raw->regs;
        queued->placed.raw.regs = &queued->regs;
    }
    queue->samples_pushed++;
    job->stack_bytes += queued->stack.size;
    for (size_t i = 0; i < queued->stack.segment_count; i++)
        job->stack_bytes += queued->stack.segments[i].size;
    if (job->count == JOB_SAMPLES || job->stack_bytes >= JOB_STACK_BYTES)
        publish(queue);
    if (queue->published - queue->committed == JOBS)
        commit_oldest(queue);
    return true;
}

uint64_t unwind_queue_pushed(const struct unwind_queue *queue)
{
    return queue->samples_pushed;
}

bool unwind_queue_is_empty(const struct unwind_queue *queue)
{
    return queue->samples_committed == queue->samples_pushed;
}

void unwind_queue_drain(struct unwind_queue *queue, uint64_t count)
{
    while (queue->samples_committed < MIN(count, queue->samples_pushed)) {
        if (queue->committed == queue->published)
            publish(queue);
        commit_oldest(queue);
    }
}
