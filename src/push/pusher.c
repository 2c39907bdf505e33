#include "push/pusher.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/quantity.h"
#include "os/thread.h"
#include "push/encode.h"
#include "push/log_limiter.h"

#define GRACE_NS (5 * NS_PER_SECOND)
#define NEVER INT64_MAX
/* Only a disk that has stalled lets this many wait in memory. */
enum { MOST_PENDING = 32 };

struct pusher {
    struct pusher_options options;
    struct queue *queue;
    struct sender *sender;
    pthread_t encoder, sending_thread;
    bool has_encoder, has_sender;
    _Atomic uint64_t dropped;
    struct log_limiter full, unwritten, unqueued; /* the encoder's */
    struct service_memory services;               /* likewise */

    pthread_mutex_t lock; /* for changes to all below */
    pthread_cond_t changed;
    struct profile *pending[MOST_PENDING];
    size_t first_pending, pending_count;
    struct log_limiter behind;
    bool is_closed;              /* no interval will come */
    bool has_news;               /* the queue has grown since the sender last looked */
    _Atomic int64_t deadline_ns; /* NEVER until all intervals are in the queue */
};

static void announce_and_unlock(struct pusher *pusher)
{
    pthread_cond_broadcast(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
}

/* Queues a request in memory when the disk will not take it, since that is when profiles matter
 * most. `err` holds why it could not be written. */
static bool hold_in_memory(struct pusher *pusher, const struct buffer *body,
                           const struct error *err)
{
    if (!queue_hold(pusher->queue, body))
        return false;
    if (log_limiter_allows(&pusher->unwritten))
        monitor_warn(pusher->options.server.monitor, "requests wait only in memory: %s",
                     err->message);
    return true;
}

static bool enqueue(void *context, const struct buffer *body, struct error *err)
{
    struct pusher *pusher = context;
    uint64_t dropped = 0;
    bool ok = queue_add(pusher->queue, body, &dropped, err) || hold_in_memory(pusher, body, err);
    pusher->dropped += dropped;
    if (dropped && log_limiter_allows(&pusher->full))
        monitor_warn(pusher->options.server.monitor,
                     "the oldest requests are dropped, %" PRIu64 " so far: the queue is full at "
                     "%s; raise --push-queue",
                     (uint64_t)pusher->dropped,
                     quantity_bytes((double)pusher->options.queue_bytes).text);
    pthread_mutex_lock(&pusher->lock);
    pusher->has_news = true;
    announce_and_unlock(pusher);
    return ok;
}

/* NULL once there will be no more. */
static struct profile *await_interval(struct pusher *pusher)
{
    pthread_mutex_lock(&pusher->lock);
    while (!pusher->pending_count && !pusher->is_closed)
        pthread_cond_wait(&pusher->changed, &pusher->lock);
    struct profile *interval = NULL;
    if (pusher->pending_count) {
        interval = pusher->pending[pusher->first_pending++ % MOST_PENDING];
        pusher->pending_count--;
    }
    pthread_mutex_unlock(&pusher->lock);
    return interval;
}

static void encode(struct pusher *pusher, struct profile *interval)
{
    SCOPED(bodies) bodies = {pusher->options.labels, enqueue, pusher};
    struct error err = {0};
    if (push_encode(interval, pusher->options.include, &pusher->services, &bodies, &err))
        return;
    uint64_t dropped = ++pusher->dropped;
    if (log_limiter_allows(&pusher->unqueued))
        monitor_warn(pusher->options.server.monitor, "requests are dropped, %" PRIu64 " so far: %s",
                     dropped, err.message);
}

static void *run_encoder(void *context)
{
    SCOPED(batch_policy) policy = batch_policy_begin();
    for (struct profile *interval; (interval = await_interval(context)); profile_free(interval))
        encode(context, interval);
    return NULL;
}

/* Call it with the lock held. */
static void await_change(struct pusher *pusher, int64_t until_ns)
{
    const struct timespec until = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    if (until_ns == NEVER)
        pthread_cond_wait(&pusher->changed, &pusher->lock);
    else
        pthread_cond_timedwait(&pusher->changed, &pusher->lock, &until);
}

/* The recording's end cuts the back-off short, but not a pause that the server asked for. */
static int64_t next_round_ns(const struct pusher *pusher, const struct round *round,
                             int64_t ended_ns, bool was_ending)
{
    if (!was_ending && pusher->deadline_ns != NEVER)
        return ended_ns + round->asked_ns;
    if (round->verdict == VERDICT_ACCEPTED)
        return pusher->has_news ? ended_ns : NEVER;
    return ended_ns + round->pause_ns;
}

/* False if the next round would come too late. */
static bool await_round(struct pusher *pusher, const struct round *round, bool was_ending)
{
    int64_t ended_ns = clock_monotonic_ns(), next_ns;
    pthread_mutex_lock(&pusher->lock);
    while ((next_ns = next_round_ns(pusher, round, ended_ns, was_ending)) <= pusher->deadline_ns &&
           next_ns > clock_monotonic_ns())
        await_change(pusher, next_ns);
    pusher->has_news = false;
    pthread_mutex_unlock(&pusher->lock);
    return next_ns <= pusher->deadline_ns;
}

static void *run_sender(void *context)
{
    struct pusher *pusher = context;
    SCOPED(batch_policy) policy = batch_policy_begin();
    for (;;) {
        bool is_ending = pusher->deadline_ns != NEVER;
        const struct round round = sender_deliver(pusher->sender, pusher->queue);
        /* At the recording's end, only a server that answered "busy" is worth waiting for. */
        if ((is_ending && round.verdict != VERDICT_BUSY) || !await_round(pusher, &round, is_ending))
            return NULL;
    }
}

static bool open_queue(struct pusher *pusher, struct error *err)
{
    const struct pusher_options *options = &pusher->options;
    char name[48];
    if (options->folder_is_shared)
        snprintf(name, sizeof name, ".push-%u-%08x", geteuid(),
                 (uint32_t)sender_destination(pusher->sender));
    else
        snprintf(name, sizeof name, ".push-%u", geteuid());
    const struct queue_place place = {options->folder_fd, options->folder, name};
    pusher->queue = queue_open(&place, options->queue_bytes, err);
    return pusher->queue != NULL;
}

static void init_lock(struct pusher *pusher)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&pusher->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&pusher->lock, NULL);
}

struct pusher *pusher_new(const struct pusher_options *options, struct error *err)
{
    AUTO(pusher) *pusher = calloc(1, sizeof *pusher);
    if (!pusher)
        return as_null(fail_memory(err));
    pusher->options = *options;
    pusher->deadline_ns = NEVER;
    init_lock(pusher);
    pusher->sender = sender_new(&options->server, &pusher->deadline_ns, err);
    if (!pusher->sender || !open_queue(pusher, err))
        return NULL;
    if (!(pusher->has_encoder = thread_start(&pusher->encoder, run_encoder, pusher)) ||
        !(pusher->has_sender = thread_start(&pusher->sending_thread, run_sender, pusher)))
        return as_null(fail_errno(err, "cannot start a thread for --push"));
    return TAKE(pusher);
}

void pusher_take(struct pusher *pusher, struct profile *interval)
{
    pthread_mutex_lock(&pusher->lock);
    if (pusher->pending_count < MOST_PENDING)
        pusher->pending[(pusher->first_pending + pusher->pending_count++) % MOST_PENDING] =
            TAKE(interval);
    bool tells = interval && log_limiter_allows(&pusher->behind);
    announce_and_unlock(pusher);
    pusher->dropped += interval != NULL;
    profile_free(interval);
    if (tells)
        monitor_warn(pusher->options.server.monitor,
                     "intervals are dropped: they come faster than %s takes them; raise --every",
                     queue_path(pusher->queue));
}

static void stop_threads(struct pusher *pusher, int64_t grace_ns)
{
    pthread_mutex_lock(&pusher->lock);
    pusher->is_closed = true;
    announce_and_unlock(pusher);
    if (pusher->has_encoder)
        pthread_join(pusher->encoder, NULL);
    pthread_mutex_lock(&pusher->lock);
    pusher->deadline_ns = clock_monotonic_ns() + grace_ns;
    announce_and_unlock(pusher);
    if (pusher->has_sender)
        pthread_join(pusher->sending_thread, NULL);
    pusher->has_encoder = pusher->has_sender = false;
}

struct pusher_totals pusher_finish(struct pusher *pusher)
{
    stop_threads(pusher, GRACE_NS);
    SCOPED(queue_list) left = {0};
    queue_list_init(&left, pusher->queue, NULL);
    const struct sender_totals totals = sender_totals(pusher->sender);
    uint64_t held = 0;
    for (size_t i = 0; i < left.entries.count; i++)
        held += left.entries.items[i].held.bytes != NULL;
    return (struct pusher_totals){totals.accepted, left.entries.count - held,
                                  totals.refused + pusher->dropped + held};
}

void pusher_free(struct pusher *pusher)
{
    if (!pusher)
        return;
    stop_threads(pusher, 0);
    sender_free(pusher->sender);
    queue_free(pusher->queue);
    service_memory_fini(&pusher->services);
    pthread_cond_destroy(&pusher->changed);
    pthread_mutex_destroy(&pusher->lock);
    free(pusher);
}

const char *pusher_queue_path(const struct pusher *pusher)
{
    return queue_path(pusher->queue);
}
