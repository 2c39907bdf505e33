#include "format/perf_data/deferred.h"

/* One thread's samples from one visit to the kernel. */
struct pending {
    uint64_t cookie;
    VECTOR(struct raw_sample) samples;
    VECTOR(uint64_t) chains; /* theirs, end to end */
};

static void pending_free(struct pending *pending)
{
    if (pending) {
        vector_fini(&pending->samples);
        vector_fini(&pending->chains);
    }
    free(pending);
}
DEFINE_AUTO(pending);

void deferred_samples_fini(struct deferred_samples *deferred)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&deferred->by_thread, entry));)
        pending_free(entry->pointer);
    map_fini(&deferred->by_thread);
}

bool deferred_samples_hold(struct deferred_samples *deferred, struct pipeline *pipeline,
                           const struct raw_sample *sample, uint64_t cookie)
{
    int32_t tid = sample->task.tid;
    struct pending *pending = map_pointer(&deferred->by_thread, (uint32_t)tid);
    if (pending && pending->cookie != cookie &&
        !deferred_samples_release(deferred, pipeline, tid, NULL))
        return false;
    struct map_entry *entry = map_put(&deferred->by_thread, (uint32_t)tid);
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof *pending);
    pending = entry ? entry->pointer : NULL;
    if (!pending ||
        !vector_reserve(&pending->chains, pending->chains.count + sample->callchain_length))
        return false;
    for (size_t i = 0; i < sample->callchain_length; i++)
        pending->chains.items[pending->chains.count++] = sample->callchain[i];
    pending->cookie = cookie;
    return vector_push(&pending->samples, *sample);
}

static bool release(const struct pending *pending, struct pipeline *pipeline,
                    struct cursor user_part)
{
    AUTO_VECTOR(uint64_t) whole = {0};
    const uint64_t *kernel_part = pending->chains.items;
    for (size_t i = 0; i < pending->samples.count; i++) {
        struct raw_sample sample = pending->samples.items[i];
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
    AUTO(pending) *pending = map_pointer(&deferred->by_thread, (uint32_t)tid);
    if (!pending)
        return true;
    map_remove(&deferred->by_thread, (uint32_t)tid);
    bool matches = chain && chain->cookie == pending->cookie;
    return release(pending, pipeline, matches ? chain->addresses : cursor_over(NULL, 0));
}

bool deferred_samples_release_all(struct deferred_samples *deferred, struct pipeline *pipeline)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&deferred->by_thread, entry));) {
        AUTO(pending) *pending = TAKE(entry->pointer);
        if (pending && !release(pending, pipeline, cursor_over(NULL, 0)))
            return false;
    }
    return true;
}
