#include "push/pusher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "base/quantity.h"
#include "os/thread.h"
#include "push/encode.h"
#include "push/log_limiter.h"

#define GRACE_NS (5 * NS_PER_SECOND)
#define NEVER INT64_MAX
/* Only a disk that has stalled lets this many wait in memory. */
enum { MOST_PENDING = 32 };
enum { NAME_BYTES = 48 }; /* of a queue */

struct pusher {
    struct pusher_options options;
    struct queue *queue;
    struct sender *sender;
    pthread_t encoder, sending_thread;
    bool has_encoder, has_sender;
    _Atomic uint64_t dropped;
    struct log_limiter full, unwritten, unqueued; /* the encoder's */
    struct services services;                     /* likewise */

    /* A ring from the recording's thread to the encoder. */
    struct profile *pending[MOST_PENDING];
    _Atomic size_t head, tail;
    sem_t encoder_wakeup; /* posted once for each interval, and once more at the end */
    struct log_limiter behind;

    sem_t sender_wakeup;         /* posted when either of these changes */
    atomic_bool queue_grew;      /* the queue has grown since the sender last looked */
    _Atomic int64_t deadline_ns; /* NEVER until all intervals are in the queue */
};

static void drop(struct pusher *pusher, const struct error *err)
{
    uint64_t dropped = ++pusher->dropped;
    if (log_limiter_allows(&pusher->unqueued))
        monitor_warn(pusher->options.server.monitor, "requests are dropped, %" PRIu64 " so far: %s",
                     dropped, err->message);
}

/* Queues a request in memory when the disk will not take it, since that is when profiles matter
 * most. `err` holds why it could not be written. */
static void hold_in_memory(struct pusher *pusher, struct queue_key key, const struct buffer *body,
                           const struct error *err)
{
    if (!queue_hold(pusher->queue, key, body))
        drop(pusher, err);
    else if (log_limiter_allows(&pusher->unwritten))
        monitor_warn(pusher->options.server.monitor, "requests wait only in memory: %s",
                     err->message);
}

static bool make_room(struct pusher *pusher, const struct requests *requests, struct error *err)
{
    uint64_t dropped = 0;
    bool ok = queue_make_room(pusher->queue, requests, &dropped, err);
    pusher->dropped += dropped;
    if (dropped && log_limiter_allows(&pusher->full))
        monitor_warn(pusher->options.server.monitor,
                     "the oldest requests are dropped, %" PRIu64 " so far: the queue is full at "
                     "%s; raise --push-queue",
                     (uint64_t)pusher->dropped,
                     quantity_bytes((double)pusher->options.queue_bytes).text);
    return ok;
}

static void enqueue(struct pusher *pusher, const struct requests *requests)
{
    struct error err = {0};
    bool has_room = make_room(pusher, requests, &err);
    for (struct queue_key key = {clock_wall_ns()}; key.number < requests->bodies.count;
         key.number++) {
        const struct buffer *body = &requests->bodies.items[key.number];
        if (!has_room || !queue_add(pusher->queue, key, body, &err))
            hold_in_memory(pusher, key, body, &err);
    }
    pusher->queue_grew = true;
    sem_post(&pusher->sender_wakeup);
}

/* NULL once there will be no more. */
static struct profile *await_interval(struct pusher *pusher)
{
    TEMP_FAILURE_RETRY(sem_wait(&pusher->encoder_wakeup));
    if (pusher->tail == pusher->head)
        return NULL;
    struct profile *interval = pusher->pending[pusher->tail % MOST_PENDING];
    pusher->tail++;
    return interval;
}

static void encode(struct pusher *pusher, struct profile *interval)
{
    const struct pusher_options *given = &pusher->options;
    const struct encode_options options = {given->server.address->protocol, given->labels,
                                           given->include, given->is_uncompressed};
    SCOPED(requests) requests = {0};
    struct error err = {0};
    if (!push_encode(interval, &options, &pusher->services, &requests, &err))
        drop(pusher, &err);
    if (requests.bodies.count)
        enqueue(pusher, &requests);
}

static void *run_encoder(void *context)
{
    SCOPED(batch_policy) policy = batch_policy_begin();
    for (struct profile *interval; (interval = await_interval(context)); profile_free(interval))
        encode(context, interval);
    return NULL;
}

/* False if the next round would come too late. The recording's end cuts the back-off short, but not
 * a pause that the server asked for. */
static bool await_round(struct pusher *pusher, const struct round *round, bool was_ending)
{
    for (int64_t ended_ns = clock_monotonic_ns();;) {
        int64_t deadline_ns = pusher->deadline_ns, next_ns = ended_ns + round->pause_ns;
        if (!was_ending && deadline_ns != NEVER)
            next_ns = ended_ns + round->asked_ns;
        else if (round->verdict == VERDICT_ACCEPTED && !pusher->queue_grew)
            next_ns = NEVER;
        if (next_ns > deadline_ns || next_ns <= clock_monotonic_ns())
            return next_ns <= deadline_ns;
        const struct timespec until = {next_ns / NS_PER_SECOND, next_ns % NS_PER_SECOND};
        sem_clockwait(&pusher->sender_wakeup, CLOCK_MONOTONIC, &until);
    }
}

static void *run_sender(void *context)
{
    struct pusher *pusher = context;
    SCOPED(batch_policy) policy = batch_policy_begin();
    for (;;) {
        bool is_ending = pusher->deadline_ns != NEVER;
        pusher->queue_grew = false;
        const struct round round = sender_deliver(pusher->sender, pusher->queue);
        /* At the recording's end, only a server that answered "busy" is worth waiting for. */
        if ((is_ending && round.verdict != VERDICT_BUSY) || !await_round(pusher, &round, is_ending))
            return NULL;
    }
}

/* Release 0.1 named a shared folder's queues without the token. The first push that could have
 * written such a queue takes it over. */
static void adopt_queue(int folder_fd, const char *name)
{
    char old_name[NAME_BYTES];
    snprintf(old_name, sizeof old_name, "%.*s", (int)(strrchr(name, '-') - name), name);
    if (faccessat(folder_fd, name, F_OK, 0) != 0)
        renameat(folder_fd, old_name, folder_fd, name);
}

static bool open_queue(struct pusher *pusher, struct error *err)
{
    const struct pusher_options *options = &pusher->options;
    char name[NAME_BYTES];
    if (options->folder_is_shared) {
        snprintf(name, sizeof name, ".push-%u-%08x-%08x", geteuid(),
                 (uint32_t)sender_destination(pusher->sender), sender_token_hash(pusher->sender));
        adopt_queue(options->folder_fd, name);
    } else {
        snprintf(name, sizeof name, ".push-%u%s", geteuid(),
                 options->server.address->protocol == PROTOCOL_OTLP ? "-otlp" : "");
    }
    const struct queue_place place = {options->folder_fd, options->folder, name};
    pusher->queue = queue_open(&place, options->queue_bytes, err);
    return pusher->queue != NULL;
}

struct pusher *pusher_new(const struct pusher_options *options, struct error *err)
{
    AUTO(pusher) *pusher = calloc(1, sizeof *pusher);
    if (!pusher)
        return as_null(fail_memory(err));
    pusher->options = *options;
    pusher->deadline_ns = NEVER;
    sem_init(&pusher->encoder_wakeup, 0, 0);
    sem_init(&pusher->sender_wakeup, 0, 0);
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
    if (pusher->head - pusher->tail < MOST_PENDING) {
        pusher->pending[pusher->head % MOST_PENDING] = interval;
        pusher->head++;
        sem_post(&pusher->encoder_wakeup);
        return;
    }
    pusher->dropped++;
    profile_free(interval);
    if (log_limiter_allows(&pusher->behind))
        monitor_warn(pusher->options.server.monitor,
                     "intervals are dropped: they come faster than %s takes them; raise --every",
                     queue_path(pusher->queue));
}

static void stop_threads(struct pusher *pusher, int64_t grace_ns)
{
    sem_post(&pusher->encoder_wakeup);
    if (pusher->has_encoder)
        pthread_join(pusher->encoder, NULL);
    pusher->deadline_ns = clock_monotonic_ns() + grace_ns;
    sem_post(&pusher->sender_wakeup);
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
    services_fini(&pusher->services);
    sem_destroy(&pusher->encoder_wakeup);
    sem_destroy(&pusher->sender_wakeup);
    free(pusher);
}

const char *pusher_queue_path(const struct pusher *pusher)
{
    return queue_path(pusher->queue);
}
