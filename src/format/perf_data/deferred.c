#include "format/perf_data/deferred.h"

/* One thread's samples from one visit to the kernel. */
struct waiting {
    uint64_t cookie;
    VECTOR(struct raw_sample) samples;
    VECTOR(uint64_t) chains; /* theirs, end to end */
};

static void waiting_free(struct waiting *waiting)
{
    if (waiting) {
        vector_fini(&waiting->samples);
        vector_fini(&waiting->chains);
    }
    free(waiting);
}
DEFINE_AUTO(waiting);

void deferred_samples_fini(struct deferred_samples *deferred)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&deferred->by_thread, entry));)
        waiting_free(entry->pointer);
    map_fini(&deferred->by_thread);
}

bool deferred_samples_hold(struct deferred_samples *deferred, struct pipeline *pipeline,
                           const struct raw_sample *sample, uint64_t cookie)
{
    int32_t tid = sample->task.tid;
    struct waiting *waiting = map_pointer(&deferred->by_thread, (uint32_t)tid);
    if (waiting && waiting->cookie != cookie &&
        !deferred_samples_release(deferred, pipeline, tid, NULL))
        return false;
    struct map_entry *entry = map_put(&deferred->by_thread, (uint32_t)tid);
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof *waiting);
    waiting = entry ? entry->pointer : NULL;
    if (!waiting ||
        !vector_reserve(&waiting->chains, waiting->chains.count + sample->callchain_length))
        return false;
    for (size_t i = 0; i < sample->callchain_length; i++)
        waiting->chains.items[waiting->chains.count++] = sample->callchain[i];
    waiting->cookie = cookie;
    return vector_push(&waiting->samples, *sample);
}

static bool release(const struct waiting *waiting, struct pipeline *pipeline,
                    struct cursor user_part)
{
    AUTO_VECTOR(uint64_t) whole = {0};
    const uint64_t *kernel_part = waiting->chains.items;
    for (size_t i = 0; i < waiting->samples.count; i++) {
        struct raw_sample sample = waiting->samples.items[i];
        if (!vector_resize(&whole,
                           sample.callchain_length + cursor_left(&user_part) / sizeof(uint64_t)))
            return false;
        struct cursor rest = user_part;
        for (size_t depth = 0; depth < whole.count; depth++)
            whole.items[depth] =
                depth < sample.callchain_length ? *kernel_part++ : cursor_u64(&rest);
        sample.callchain = whole.items;
        sample.callchain_length = whole.count;
        sample.regs = NULL; /* they were borrowed */
        sample.stack = NULL;
        pipeline_submit(pipeline, &sample);
    }
    return true;
}

bool deferred_samples_release(struct deferred_samples *deferred, struct pipeline *pipeline,
                              int32_t tid, const struct perf_deferred_chain *chain)
{
    AUTO(waiting) *waiting = map_pointer(&deferred->by_thread, (uint32_t)tid);
    if (!waiting)
        return true;
    map_remove(&deferred->by_thread, (uint32_t)tid);
    bool matches = chain && chain->cookie == waiting->cookie;
    return release(waiting, pipeline, matches ? chain->addresses : cursor_over(NULL, 0));
}

bool deferred_samples_release_all(struct deferred_samples *deferred, struct pipeline *pipeline)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&deferred->by_thread, entry));) {
        AUTO(waiting) *waiting = TAKE(entry->pointer);
        if (waiting && !release(waiting, pipeline, cursor_over(NULL, 0)))
            return false;
    }
    return true;
}
