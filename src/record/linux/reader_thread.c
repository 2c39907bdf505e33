#include "record/linux/reader_thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/lock.h"
#include "os/clock.h"
#include "os/thread.h"
#include "record/linux/events/cpu_hotplug.h"
#include "record/linux/events/dither.h"
#include "record/linux/ring/ring_reader.h"

/* A batch is handed over when it is this old, or has this many bytes, which may still be cached. */
#define HANDOVER_NS (100 * NS_PER_MS)
#define LOW_OVERHEAD_HANDOVER_NS (180 * NS_PER_MS)
#define HANDOVER_BYTES (512 * KIB)
/* A runtime may ask for an earlier handover. A continuous recording grants no less than this. */
#define LOW_OVERHEAD_LEAST_HANDOVER_NS (40 * NS_PER_MS)

/* A side-band record wakes the thread at once, so that a short process's files are opened while it
 * lives. But each wakeup may preempt the target, so a token bucket limits them to one in this
 * time. */
#define SIDE_BAND_WAKEUP_NS NS_PER_MS
/* Waking is a continuous recording's largest cost. Longer, and short-lived binaries lose names. */
#define LOW_OVERHEAD_SIDE_BAND_WAKEUP_NS (20 * NS_PER_MS)
enum { WAKEUPS_IN_A_BURST = 100 };

/* Looking for CPUs that have come online interrupts every one. */
#define CPU_CHECK_NS (150 * NS_PER_MS)
#define LOW_OVERHEAD_CPU_CHECK_NS NS_PER_SECOND

/* Then come the pidfds, the rings of samples, and the side-band rings. */
enum { POLL_STOP, POLL_NUDGE, POLL_FIRST_PIDFD };

struct reading {
    int64_t time_ns;
    struct evlist_counts counts;
};

struct reader_thread {
    struct evlist *evlist;
    const struct pipeline *pipeline;
    struct ring_reader *ring_reader;
    struct cpu_hotplug hotplug;
    struct duty_cycle *duty;
    struct dither dither;
    struct task_tracker *tracker;
    struct heap_feed *heap;
    struct probes *probes;
    VECTOR(struct pollfd) polled;
    size_t pidfd_count, exited_count;
    int64_t handover_ns, least_handover_ns, side_band_wakeup_ns;
    int64_t next_side_band_wakeup_ns; /* up to a burst in the past */
    int nudge_fd;                     /* tells of a new deadline */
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
    VECTOR(struct reading) readings; /* at rotations that the other thread has yet to reach */
};

static bool targets_have_exited(struct reader_thread *reader)
{
    struct pollfd *pidfds = &reader->polled.items[POLL_FIRST_PIDFD];
    for (size_t i = 0; i < reader->pidfd_count; i++) {
        if (pidfds[i].revents) {
            pidfds[i].fd = -1;
            reader->exited_count++;
        }
    }
    return reader->pidfd_count && reader->exited_count == reader->pidfd_count;
}

/* Takes a token whatever woke the thread, so that a steady flow costs one wakeup an interval. */
static void charge_side_band_wakeup(struct reader_thread *reader, int64_t now_ns)
{
    int64_t earliest_ns = now_ns - WAKEUPS_IN_A_BURST * reader->side_band_wakeup_ns;
    reader->next_side_band_wakeup_ns =
        MIN(MAX(reader->next_side_band_wakeup_ns, earliest_ns), now_ns) +
        reader->side_band_wakeup_ns;
}

static bool poll_rings(struct reader_thread *reader, int64_t now_ns, int64_t wait_ns)
{
    size_t first_side_band_ring = reader->polled.count - reader->evlist->rings.cpus.count;
    int64_t throttled_ns = reader->next_side_band_wakeup_ns - now_ns;
    bool is_throttled = throttled_ns > 0;
    const struct timespec timeout = {0, is_throttled ? MIN(wait_ns, throttled_ns) : wait_ns};
    return ppoll(reader->polled.items, is_throttled ? first_side_band_ring : reader->polled.count,
                 &timeout, NULL) > 0;
}

static int64_t handover_age_ns(const struct reader_thread *reader, int64_t now_ns)
{
    return MIN(reader->handover_ns,
               MAX(pipeline_most_lag_ns(reader->pipeline, now_ns), reader->least_handover_ns));
}

/* False when the sampling should end. */
static bool wait_for_records(struct reader_thread *reader)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t wait_ns =
        MIN(atomic_load(&reader->deadline_ns) - now_ns, handover_age_ns(reader, now_ns));
    if (wait_ns <= 0)
        return false;
    int64_t due_ns = MIN(atomic_load(&reader->count_at_ns), duty_cycle_due_ns(reader->duty));
    wait_ns = MIN(wait_ns, MAX(MIN(due_ns, reader->dither.due_ns) - now_ns, 0));
    if (!poll_rings(reader, now_ns, MIN(wait_ns, heap_feed_poll_interval_ns(reader->heap))))
        return true;
    const struct pollfd *polled = reader->polled.items;
    if (polled[POLL_NUDGE].revents)
        eventfd_read(reader->nudge_fd, &(eventfd_t){0});
    return !polled[POLL_STOP].revents && !targets_have_exited(reader);
}

static void read_counts(struct reader_thread *reader)
{
    struct reading reading = {reader->count_at_ns, evlist_read_counts(reader->evlist)};
    reader->batch.failed |= !vector_push(&reader->readings, reading);
    reader->count_at_ns = add_saturating(reading.time_ns, reader->count_every_ns);
}

static void read_rings(struct reader_thread *reader, bool is_last)
{
    struct batch *batch = &reader->batch;
    size_t first = batch->items.count;
    ring_reader_read(reader->ring_reader, batch);
    if (first < batch->items.count && batch->items.items[first].kind == ITEM_SIDE_BAND)
        charge_side_band_wakeup(reader, batch->until_ns);
    probed_processes_follow(&reader->probes->processes, &reader->evlist->side_band_layout, batch,
                            first);
    task_tracker_update(reader->tracker, batch, first, is_last);
    heap_feed_read(reader->heap, batch, is_last);
}

static void adjust_events(struct reader_thread *reader)
{
    if (cpu_hotplug_revive_cpus(&reader->hotplug, reader->batch.until_ns))
        ring_reader_gap(reader->ring_reader, &reader->batch);
    dither_update(&reader->dither);
    if (!reader->dither.is_paused)
        duty_cycle_update(reader->duty);
}

static bool handover_is_due(const struct reader_thread *reader)
{
    const struct batch *batch = &reader->batch;
    return batch->is_urgent || batch->bytes.size + batch->pinned_bytes >= HANDOVER_BYTES ||
           batch->until_ns - reader->handed_over_ns >= handover_age_ns(reader, batch->until_ns);
}

static void collect(struct reader_thread *reader, bool is_last)
{
    pthread_mutex_lock(&reader->lock);
    read_rings(reader, is_last);
    if (!is_last)
        adjust_events(reader);
    bool is_at_rotation = reader->batch.until_ns >= reader->count_at_ns;
    if (is_at_rotation)
        read_counts(reader);
    if (is_last) {
        struct evlist_counts counts = evlist_read_counts(reader->evlist);
        ring_reader_last_losses(reader->ring_reader, &reader->batch, &counts);
    }
    reader->ended = is_last;
    bool ready = reader->ready |= is_last || is_at_rotation || handover_is_due(reader);
    if (ready)
        evlist_update_scales(reader->evlist);
    pthread_mutex_unlock(&reader->lock);
    if (ready)
        pthread_cond_signal(&reader->changed);
}

static void *run(void *context)
{
    struct reader_thread *reader = context;
    pthread_setname_np(pthread_self(), "cairn-reader");
    thread_raise_priority();
    dither_init(&reader->dither, reader->evlist);
    while (wait_for_records(reader)) {
        probed_processes_list_cgroup(&reader->probes->processes, false);
        collect(reader, false);
    }
    probed_processes_list_cgroup(&reader->probes->processes, true);
    probes_stop(reader->probes, clock_monotonic_ns());
    evlist_disable(reader->evlist);
    collect(reader, true);
    return NULL;
}

static bool add_polled(struct reader_thread *reader, int fd)
{
    return vector_push(&reader->polled, (struct pollfd){.fd = fd, .events = POLLIN});
}

static bool list_polled(struct reader_thread *reader, const struct reader_thread_options *options)
{
    const struct ring_set *rings = &reader->evlist->rings;
    bool ok = add_polled(reader, stop_fd(options->stop)) && add_polled(reader, reader->nudge_fd);
    for (size_t i = 0; ok && i < options->pidfd_count; i++)
        ok = add_polled(reader, options->pidfds[i]);
    for (size_t i = 0; ok && i < rings->cpus.count; i++)
        ok = add_polled(reader, rings->cpus.items[i].samples.fd);
    for (size_t i = 0; ok && i < rings->cpus.count; i++)
        ok = add_polled(reader, rings->cpus.items[i].side_band.fd);
    return ok;
}

struct reader_thread *reader_thread_start(struct evlist *evlist, struct pipeline *pipeline,
                                          const struct reader_thread_options *options,
                                          struct error *err)
{
    AUTO(reader_thread) *reader = malloc(sizeof *reader);
    if (!reader)
        return as_null(fail_memory(err));
    *reader = (struct reader_thread){
        .evlist = evlist,
        .pipeline = pipeline,
        .least_handover_ns = options->low_overhead ? LOW_OVERHEAD_LEAST_HANDOVER_NS : 0,
        .duty = options->duty,
        .tracker = options->tracker,
        .heap = options->heap,
        .probes = options->probes,
        .pidfd_count = options->pidfd_count,
        .side_band_wakeup_ns =
            options->low_overhead ? LOW_OVERHEAD_SIDE_BAND_WAKEUP_NS : SIDE_BAND_WAKEUP_NS,
        .handover_ns = options->handover_ns    ? options->handover_ns
                       : options->low_overhead ? LOW_OVERHEAD_HANDOVER_NS
                                               : HANDOVER_NS,
        .nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .deadline_ns = INT64_MAX,
        .count_at_ns = INT64_MAX,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER};
    if (reader->nudge_fd < 0 || !(reader->ring_reader = ring_reader_new(evlist, pipeline, err)) ||
        !cpu_hotplug_init(&reader->hotplug, evlist,
                          options->low_overhead ? LOW_OVERHEAD_CPU_CHECK_NS : CPU_CHECK_NS) ||
        !list_polled(reader, options) ||
        !(reader->has_thread = thread_start(&reader->thread, run, reader)))
        return as_null(fail_errno(err, "cannot start the thread that reads samples"));
    return TAKE(reader);
}

void reader_thread_free(struct reader_thread *reader)
{
    if (!reader)
        return;
    if (reader->has_thread) {
        reader_thread_set_deadline(reader, 0);
        pthread_join(reader->thread, NULL);
    }
    cpu_hotplug_fini(&reader->hotplug);
    ring_reader_free(reader->ring_reader);
    batch_fini(&reader->batch);
    vector_fini(&reader->polled);
    vector_fini(&reader->readings);
    fd_close(&reader->nudge_fd);
    free(reader);
}

void reader_thread_set_deadline(struct reader_thread *reader, int64_t deadline_ns)
{
    atomic_store(&reader->deadline_ns, deadline_ns);
    eventfd_write(reader->nudge_fd, 1);
}

bool reader_thread_take(struct reader_thread *reader, struct batch *batch)
{
    batch_clear(batch);
    pthread_mutex_lock(&reader->lock);
    ring_reader_take_back(reader->ring_reader);
    while (!reader->ready)
        pthread_cond_wait(&reader->changed, &reader->lock);
    ring_reader_hand_over(reader->ring_reader);
    struct batch full = reader->batch;
    reader->batch = *batch;
    reader->handed_over_ns = full.until_ns;
    reader->ready = false;
    bool ended = reader->ended;
    pthread_mutex_unlock(&reader->lock);
    *batch = full;
    batch_sort(batch);
    return !ended;
}

struct ring_reader *reader_thread_ring_reader(struct reader_thread *reader)
{
    return reader->ring_reader;
}

void reader_thread_count_at(struct reader_thread *reader, int64_t first_ns, int64_t every_ns)
{
    LOCK_SCOPE(&reader->lock);
    struct reading *readings = reader->readings.items;
    size_t past = 0;
    while (past < reader->readings.count && readings[past].time_ns != first_ns)
        past++;
    vector_remove(&reader->readings, 0, past);
    if (!reader->readings.count)
        reader->count_at_ns = first_ns;
    reader->count_every_ns = every_ns;
}

struct evlist_counts reader_thread_counts(struct reader_thread *reader)
{
    LOCK_SCOPE(&reader->lock);
    return reader->readings.count ? reader->readings.items->counts
                                  : evlist_read_counts(reader->evlist);
}
