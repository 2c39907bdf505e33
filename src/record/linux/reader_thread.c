#include "record/linux/reader_thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "os/clock.h"
#include "os/thread.h"
#include "record/linux/events/cpu_hotplug.h"
#include "record/linux/priority.h"
#include "record/linux/ring/ring_reader.h"

/* A batch is handed over when it is this old, or has this many bytes, which may still be cached. */
#define HANDOVER_NS (100 * NS_PER_MS)
#define LOW_OVERHEAD_HANDOVER_NS (180 * NS_PER_MS)
#define HANDOVER_BYTES (512 * KIB)

/* A task record wakes the thread at once, so that a short process's files are seized while it
 * lives. But each waking may preempt the target, so after a burst they come only this often. */
#define TASK_WAKEUP_NS NS_PER_MS
#define LOW_OVERHEAD_TASK_WAKEUP_NS (20 * NS_PER_MS)
enum { TASK_WAKEUPS_IN_A_BURST = 100 };

/* Looking for CPUs that have come online interrupts every one. */
#define CPU_CHECK_NS (150 * NS_PER_MS)
#define LOW_OVERHEAD_CPU_CHECK_NS NS_PER_SECOND

/* Then come the pidfds, the rings of samples, and those of task records. */
enum { POLL_STOP, POLL_NUDGE, POLL_FIRST_PIDFD };

struct reading {
    int64_t time_ns;
    struct sampler_counts counts;
};

struct drain {
    const struct sampler *sampler;
    struct ring_reader *ring_reader;
    struct hotplug hotplug;
    struct clock_duty *duty;
    struct task_tracker *tracker;
    VECTOR(struct pollfd) polled;
    size_t pidfd_count, exited_count;
    int64_t handover_ns, task_wakeup_ns;
    int64_t next_task_wakeup_ns; /* up to a burst in the past */
    int nudge_fd;                /* tells of a new deadline */
    _Atomic int64_t deadline_ns;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    struct batch batch;
    int64_t handed_over_ns;
    bool ready, ended;
    _Atomic int64_t count_at_ns;
    int64_t count_every_ns;
    VECTOR(struct reading) readings; /* of the cuts that the other thread has yet to reach */
};

static bool targets_have_exited(struct drain *drain)
{
    struct pollfd *pidfds = &drain->polled.items[POLL_FIRST_PIDFD];
    for (size_t i = 0; i < drain->pidfd_count; i++) {
        if (pidfds[i].revents) {
            pidfds[i].fd = -1;
            drain->exited_count++;
        }
    }
    return drain->pidfd_count && drain->exited_count == drain->pidfd_count;
}

/* However the thread was woken, so that a steady flow costs one waking for each rest. */
static void note_task_records(struct drain *drain, int64_t now_ns)
{
    int64_t earliest_ns = now_ns - TASK_WAKEUPS_IN_A_BURST * drain->task_wakeup_ns;
    drain->next_task_wakeup_ns =
        MIN(MAX(drain->next_task_wakeup_ns, earliest_ns), now_ns) + drain->task_wakeup_ns;
}

static bool poll_rings(struct drain *drain, int64_t now_ns, int64_t wait_ns)
{
    size_t first_task_ring = drain->polled.count - drain->sampler->rings.cpus.count;
    int64_t rest_ns = drain->next_task_wakeup_ns - now_ns;
    bool rests = rest_ns > 0;
    const struct timespec timeout = {0, rests ? MIN(wait_ns, rest_ns) : wait_ns};
    return ppoll(drain->polled.items, rests ? first_task_ring : drain->polled.count, &timeout,
                 NULL) > 0;
}

/* False when the sampling should end. */
static bool wait_for_records(struct drain *drain)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t wait_ns = MIN(atomic_load(&drain->deadline_ns) - now_ns, drain->handover_ns);
    if (wait_ns <= 0)
        return false;
    int64_t due_ns = MIN(atomic_load(&drain->count_at_ns), clock_duty_due_ns(drain->duty));
    wait_ns = MIN(wait_ns, MAX(due_ns - now_ns, 0));
    if (!poll_rings(drain, now_ns, wait_ns))
        return true;
    const struct pollfd *polled = drain->polled.items;
    if (polled[POLL_NUDGE].revents)
        eventfd_read(drain->nudge_fd, &(eventfd_t){0});
    return !polled[POLL_STOP].revents && !targets_have_exited(drain);
}

static void read_counts(struct drain *drain)
{
    struct reading reading = {drain->count_at_ns, sampler_read_counts(drain->sampler)};
    drain->batch.failed |= !vector_push(&drain->readings, reading);
    drain->count_at_ns = add_saturating(reading.time_ns, drain->count_every_ns);
}

static void collect(struct drain *drain, bool last)
{
    pthread_mutex_lock(&drain->lock);
    struct batch *batch = &drain->batch;
    size_t first = batch->items.count;
    ring_reader_read(drain->ring_reader, batch);
    if (first < batch->items.count && batch->items.items[first].kind == ITEM_TASK_RECORD)
        note_task_records(drain, batch->until_ns);
    task_tracker_update(drain->tracker, batch, first, last);
    if (!last && hotplug_revive_cpus(&drain->hotplug, batch->until_ns))
        ring_reader_gap(drain->ring_reader, batch);
    if (!last)
        clock_duty_turn(drain->duty);
    bool is_at_cut = batch->until_ns >= drain->count_at_ns;
    if (is_at_cut)
        read_counts(drain);
    if (last) {
        struct sampler_counts counts = sampler_read_counts(drain->sampler);
        ring_reader_last_losses(drain->ring_reader, batch, &counts);
    }
    drain->ended = last;
    bool ready = drain->ready |= last || is_at_cut ||
                                 batch->bytes.size + batch->lent_bytes >= HANDOVER_BYTES ||
                                 batch->until_ns - drain->handed_over_ns >= drain->handover_ns;
    pthread_mutex_unlock(&drain->lock);
    if (ready)
        pthread_cond_signal(&drain->changed);
}

static void *run(void *context)
{
    struct drain *drain = context;
    pthread_setname_np(pthread_self(), "cairn-drain");
    priority_become_urgent();
    while (wait_for_records(drain))
        collect(drain, false);
    sampler_disable(drain->sampler);
    collect(drain, true);
    return NULL;
}

static bool add_polled(struct drain *drain, int fd)
{
    return vector_push(&drain->polled, (struct pollfd){.fd = fd, .events = POLLIN});
}

static bool list_polled(struct drain *drain, const struct drain_options *options)
{
    const struct rings *rings = &drain->sampler->rings;
    bool ok = add_polled(drain, stop_fd(options->stop)) && add_polled(drain, drain->nudge_fd);
    for (size_t i = 0; ok && i < options->pidfd_count; i++)
        ok = add_polled(drain, options->pidfds[i]);
    for (size_t i = 0; ok && i < rings->cpus.count; i++)
        ok = add_polled(drain, rings->cpus.items[i].samples.fd);
    for (size_t i = 0; ok && i < rings->cpus.count; i++)
        ok = add_polled(drain, rings->cpus.items[i].tasks.fd);
    return ok;
}

struct drain *drain_start(struct sampler *sampler, struct trace *trace,
                          const struct drain_options *options, struct error *err)
{
    AUTO(drain) *drain = malloc(sizeof *drain);
    if (!drain)
        return as_null(fail_memory(err));
    *drain = (struct drain){.sampler = sampler,
                            .duty = options->duty,
                            .tracker = options->tracker,
                            .pidfd_count = options->pidfd_count,
                            .task_wakeup_ns = options->low_overhead ? LOW_OVERHEAD_TASK_WAKEUP_NS
                                                                    : TASK_WAKEUP_NS,
                            .handover_ns = options->handover_ns    ? options->handover_ns
                                           : options->low_overhead ? LOW_OVERHEAD_HANDOVER_NS
                                                                   : HANDOVER_NS,
                            .nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            .deadline_ns = INT64_MAX,
                            .count_at_ns = INT64_MAX,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    if (drain->nudge_fd < 0 || !(drain->ring_reader = ring_reader_new(sampler, trace, err)) ||
        !hotplug_init(&drain->hotplug, sampler,
                      options->low_overhead ? LOW_OVERHEAD_CPU_CHECK_NS : CPU_CHECK_NS) ||
        !list_polled(drain, options) ||
        !(drain->has_thread = thread_start(&drain->thread, run, drain)))
        return as_null(fail_errno(err, "cannot start the thread that reads samples"));
    return TAKE(drain);
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    if (drain->has_thread) {
        drain_set_deadline(drain, 0);
        pthread_join(drain->thread, NULL);
    }
    hotplug_fini(&drain->hotplug);
    ring_reader_free(drain->ring_reader);
    batch_fini(&drain->batch);
    vector_fini(&drain->polled);
    vector_fini(&drain->readings);
    fd_close(&drain->nudge_fd);
    free(drain);
}

void drain_set_deadline(struct drain *drain, int64_t deadline_ns)
{
    atomic_store(&drain->deadline_ns, deadline_ns);
    eventfd_write(drain->nudge_fd, 1);
}

bool drain_take(struct drain *drain, struct batch *batch)
{
    batch_clear(batch);
    pthread_mutex_lock(&drain->lock);
    ring_reader_take_back(drain->ring_reader);
    while (!drain->ready)
        pthread_cond_wait(&drain->changed, &drain->lock);
    ring_reader_hand_over(drain->ring_reader);
    struct batch full = drain->batch;
    drain->batch = *batch;
    drain->handed_over_ns = full.until_ns;
    drain->ready = false;
    bool ended = drain->ended;
    pthread_mutex_unlock(&drain->lock);
    *batch = full;
    batch_sort(batch);
    return !ended;
}

struct ring_reader *drain_ring_reader(struct drain *drain)
{
    return drain->ring_reader;
}

void drain_count_at(struct drain *drain, int64_t first_ns, int64_t every_ns)
{
    pthread_mutex_lock(&drain->lock);
    struct reading *readings = drain->readings.items;
    size_t past = 0;
    while (past < drain->readings.count && readings[past].time_ns != first_ns)
        past++;
    drain->readings.count -= past;
    if (drain->readings.count)
        memmove(readings, readings + past, drain->readings.count * sizeof *readings);
    else
        drain->count_at_ns = first_ns;
    drain->count_every_ns = every_ns;
    pthread_mutex_unlock(&drain->lock);
}

struct sampler_counts drain_counts(struct drain *drain)
{
    pthread_mutex_lock(&drain->lock);
    struct sampler_counts counts =
        drain->readings.count ? drain->readings.items->counts : sampler_read_counts(drain->sampler);
    pthread_mutex_unlock(&drain->lock);
    return counts;
}
