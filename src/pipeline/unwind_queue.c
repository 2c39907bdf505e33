#include "pipeline/unwind_queue.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/limits.h"
#include "os/thread.h"
#include "pipeline/stack_intern.h"

enum {
    JOB_SAMPLES = 16,
    JOB_STACK_BYTES = 128 * 1024, /* so that a backlog forms in the little that a source can hold */
    JOBS = 64,
    BACKLOG_JOBS = 8,  /* enough to be worth waking a thread for */
    MOST_WORKERS = 16, /* the owner could not feed more */
    BLOCKS = 16,
    BLOCK_BYTES = 256 * 1024,
};

/* `placed.raw` points to the other members. */
struct queued_sample {
    struct placed_sample placed;
    struct unwind_regs regs;
    struct stack_memory stack;
};

struct job {
    size_t count, stack_bytes;
    struct queued_sample samples[JOB_SAMPLES];
    VECTOR(uint64_t) callchains; /* end to end */

    /* The worker's, from claiming it until it is done. A walk without frames is the owner's to do.
     */
    struct unwind_frames walks[JOB_SAMPLES];
    VECTOR(struct unwind_frame) frames; /* end to end */
    VECTOR(uint64_t) hashes;            /* one for each of those */
    bool is_done;
};

/* Memory for stack copies, which is used again once the samples before `mark` are committed. */
struct block {
    struct buffer bytes;
    uint64_t mark;
};

struct unwind_queue {
    struct walker *walker;
    commit_sample *commit;
    void *context;
    uint64_t samples_pushed, samples_committed;
    uint64_t committed, next_wakeup; /* in jobs */
    pthread_t helpers[MOST_WORKERS];
    unsigned helper_count, most_helpers;
    struct block blocks[BLOCKS];
    size_t block_number, last_buffer_size;
    uint64_t pushed_at_last_buffer;

    pthread_mutex_t lock; /* of the rest, and of each job's `is_done` */
    pthread_cond_t has_work, has_result;
    uint64_t claimed, published; /* job number `published` is being filled */
    unsigned sleepers;
    bool is_closed;

    struct job jobs[JOBS];
};

bool walker_init(struct walker *walker)
{
    *walker = (struct walker){unwinder_new(NULL),
                              .spare.items = malloc(LIMIT_FRAMES * sizeof(struct unwind_frame))};
    return walker->unwinder && walker->spare.items;
}

void walker_fini(struct walker *walker)
{
    unwinder_free(walker->unwinder);
    free(walker->spare.items);
}

struct stepping {
    const struct process_view *view;
    const struct raw_sample *sample;
};

static enum runtime_step step_by_runtimes(void *context, struct walk_position *position)
{
    const struct stepping *stepping = context;
    const struct process_view *view = stepping->view;
    if (view->jitdump && !position->region->table && position->region->end)
        position->better_row = jit_process_row(view->jitdump, position->state, view->now_ns);
    return runtimes_step(view->runtimes, stepping->sample, position);
}

static struct stack_memory with_user_chain(const struct raw_sample *sample)
{
    struct stack_memory stack = sample->stack ? *sample->stack : (struct stack_memory){0};
    for (size_t i = 0; !stack.chain && i < sample->callchain_length; i++) {
        if (sample->callchain[i] == (uint64_t)PERF_CONTEXT_USER) {
            stack.chain = sample->callchain + i + 1;
            stack.chain_length = sample->callchain_length - i - 1;
        }
    }
    return stack;
}

const struct unwind_frames *unwind_sample(struct walker *walker, const struct raw_sample *sample,
                                          const struct process_view *view)
{
    walker->space.step = step_by_runtimes;
    walker->space.step_context = &(struct stepping){view, sample};
    if (sample->walk)
        return sample->walk(sample, walker);
    struct stack_memory stack = with_user_chain(sample);
    return unwind_stack(walker->unwinder, sample->regs, &stack, &walker->space);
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

static struct unwind_frames walk(struct job *job, const struct placed_sample *sample,
                                 struct walker *walker)
{
    struct loaded_code code = {sample->view.space};
    walker->space =
        (struct unwind_space){find_loaded_region, &code, address_space_version(code.space)};
    bool is_shareable = sample->raw.regs && !sample->view.jitdump; /* which grows */
    const struct unwind_frames *frames =
        is_shareable ? unwind_sample(walker, &sample->raw, &sample->view) : NULL;
    size_t first = job->frames.count;
    if (!frames || !frames->count || code.needs_loading ||
        !vector_reserve(&job->frames, first + frames->count) ||
        !vector_reserve(&job->hashes, first + frames->count))
        return (struct unwind_frames){0};
    memcpy(job->frames.items + first, frames->items, frames->count * sizeof *frames->items);
    stack_hash_user_frames(job->hashes.items + first, frames, code.space);
    job->frames.count += frames->count;
    return *frames;
}

/* Claims the next job and does it. The lock is held before and after. */
static void work(struct unwind_queue *queue, struct walker *walker)
{
    struct job *job = &queue->jobs[queue->claimed++ % JOBS];
    pthread_mutex_unlock(&queue->lock);
    job->frames.count = 0;
    for (size_t i = 0; i < job->count; i++)
        job->walks[i] = walk(job, &job->samples[i].placed, walker);
    pthread_mutex_lock(&queue->lock);
    job->is_done = true;
    pthread_cond_signal(&queue->has_result);
}

static void *run_helper(void *context)
{
    struct unwind_queue *queue = context;
    pthread_setname_np(pthread_self(), "cairn-unwind");
    SCOPED(walker) walker;
    bool has_walker = walker_init(&walker);
    pthread_mutex_lock(&queue->lock);
    while (has_walker && !queue->is_closed) {
        if (queue->claimed < queue->published) {
            work(queue, &walker);
            continue;
        }
        queue->sleepers++;
        pthread_cond_wait(&queue->has_work, &queue->lock);
        queue->sleepers--;
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct unwind_queue *unwind_queue_new(unsigned most_workers, struct walker *walker,
                                      commit_sample *commit, void *context)
{
    struct unwind_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    if (!most_workers)
        most_workers = usable_cpu_count();
    queue->most_helpers = MIN(most_workers, MOST_WORKERS) - 1;
    queue->walker = walker;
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
    unwind_queue_drain(queue, UINT64_MAX);
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    for (unsigned i = 0; i < queue->helper_count; i++)
        pthread_join(queue->helpers[i], NULL);
    for (size_t i = 0; i < JOBS; i++) {
        vector_fini(&queue->jobs[i].callchains);
        vector_fini(&queue->jobs[i].frames);
        vector_fini(&queue->jobs[i].hashes);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        buffer_fini(&queue->blocks[i].bytes);
    free(queue);
}

static void point_at_callchains(struct job *job)
{
    for (size_t i = 0, words = 0; i < job->count; i++) {
        struct raw_sample *raw = &job->samples[i].placed.raw;
        raw->callchain = raw->callchain_length ? job->callchains.items + words : NULL;
        words += raw->callchain_length;
    }
}

/* A backlog wakes or starts one helper. The next is added only if the backlog outlasts that. */
static void publish(struct unwind_queue *queue)
{
    point_at_callchains(&queue->jobs[queue->published % JOBS]);
    pthread_mutex_lock(&queue->lock);
    uint64_t published = ++queue->published;
    bool needs_help = published - queue->claimed >= BACKLOG_JOBS && published >= queue->next_wakeup;
    bool has_sleeper = queue->sleepers;
    pthread_mutex_unlock(&queue->lock);
    if (!needs_help)
        return;
    queue->next_wakeup = published + BACKLOG_JOBS;
    if (has_sleeper)
        pthread_cond_signal(&queue->has_work);
    else if (queue->helper_count < queue->most_helpers &&
             thread_start(&queue->helpers[queue->helper_count], run_helper, queue))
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
            work(queue, queue->walker);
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
    for (size_t i = 0, frames = 0; i < job->count; i++) {
        struct placed_sample *sample = &job->samples[i].placed;
        struct raw_sample *raw = &sample->raw;
        if (is_unwound && job->walks[i].count) {
            job->walks[i].items = job->frames.items + frames;
            raw->walked = &job->walks[i];
            sample->hashes = job->hashes.items + frames;
            frames += raw->walked->count;
        }
        queue->commit(queue->context, sample);
    }
    queue->samples_committed += job->count;
    queue->committed++;
    job->count = job->stack_bytes = job->callchains.count = 0;
}

bool unwind_queue_push(struct unwind_queue *queue, const struct placed_sample *sample)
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

uint8_t *unwind_queue_buffer(struct unwind_queue *queue, size_t size)
{
    struct block *block = &queue->blocks[queue->block_number % BLOCKS];
    if (queue->pushed_at_last_buffer !=
        queue->samples_pushed) /* a sample may use the last buffer */
        block->bytes.size += queue->last_buffer_size;
    if (block->bytes.size + size > BLOCK_BYTES) {
        block->mark = queue->samples_pushed;
        block = &queue->blocks[++queue->block_number % BLOCKS];
        unwind_queue_drain(queue, block->mark);
        buffer_clear(&block->bytes);
    }
    queue->pushed_at_last_buffer = queue->samples_pushed;
    queue->last_buffer_size = align_up(size, sizeof(uint64_t));
    return buffer_reserve(&block->bytes, block->bytes.size ? size : MAX(size, BLOCK_BYTES));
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
