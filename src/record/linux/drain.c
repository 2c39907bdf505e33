#include "record/linux/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "record/linux/harvest.h"
#include "record/linux/hotplug.h"

/* A batch is handed over when it is this old, or while its bytes are still in the cache. */
#define HANDOVER_NS (100 * NS_PER_MS)
#define HANDOVER_BYTES (512 * KIB)

enum { URGENT_NICENESS = -15, SHORTEST_SLICE_NS = 100000 };

/* Then come the pidfds, and then the rings. */
enum { POLL_STOP, POLL_NUDGE, POLL_FIRST_PIDFD };

struct drain {
    const struct sampler *sampler;
    struct harvest *harvest;
    struct hotplug hotplug;
    VECTOR(struct pollfd) polled;
    size_t pidfd_count, exited_count;
    int nudge_fd; /* tells of a new deadline */
    _Atomic int64_t deadline_ns;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    struct batch batch;
    int64_t handed_over_ns;
    bool ready, ended;
    struct sampler_counts counts;
};

/* Without privilege there is still the short time slice, which from Linux 6.12 on lets a thread
 * that wakes go first. */
static void become_urgent(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {.size = sizeof attr, .runtime_ns = SHORTEST_SLICE_NS};
    attr.niceness = getpriority(PRIO_PROCESS, 0);
    if (sched_getscheduler(0) != SCHED_OTHER)
        return;
    syscall(SYS_sched_setattr, 0, &attr, 0);
    setpriority(PRIO_PROCESS, 0, MIN(attr.niceness, URGENT_NICENESS));
}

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

/* False when the sampling should end. */
static bool wait_for_records(struct drain *drain)
{
    int64_t wait_ns = MIN(atomic_load(&drain->deadline_ns) - clock_monotonic_ns(), HANDOVER_NS);
    if (wait_ns <= 0)
        return false;
    struct pollfd *polled = drain->polled.items;
    if (ppoll(polled, drain->polled.count, &(struct timespec){0, wait_ns}, NULL) <= 0)
        return true;
    if (polled[POLL_NUDGE].revents)
        eventfd_read(drain->nudge_fd, &(eventfd_t){0});
    return !polled[POLL_STOP].revents && !targets_have_exited(drain);
}

static void collect(struct drain *drain, bool last)
{
    pthread_mutex_lock(&drain->lock);
    struct batch *batch = &drain->batch;
    harvest_rings(drain->harvest, batch);
    if (!last && hotplug_revive_cpus(&drain->hotplug, batch->until_ns))
        harvest_gap(drain->harvest, batch);
    if (last) {
        drain->counts = sampler_read_counts(drain->sampler);
        harvest_last_losses(drain->harvest, batch, &drain->counts);
    }
    drain->ended = last;
    bool ready = drain->ready = last || batch->bytes.size >= HANDOVER_BYTES ||
                                batch->until_ns - drain->handed_over_ns >= HANDOVER_NS;
    pthread_mutex_unlock(&drain->lock);
    if (ready)
        pthread_cond_signal(&drain->changed);
}

static void *run(void *context)
{
    struct drain *drain = context;
    pthread_setname_np(pthread_self(), "cairn-drain");
    become_urgent();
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

static bool list_polled(struct drain *drain, const struct drain_ends *ends)
{
    const struct rings *rings = &drain->sampler->rings;
    bool ok = add_polled(drain, stop_fd(ends->stop)) && add_polled(drain, drain->nudge_fd);
    for (size_t i = 0; ok && i < ends->pidfd_count; i++)
        ok = add_polled(drain, ends->pidfds[i]);
    for (size_t i = 0; ok && i < rings->cpus.count; i++)
        ok = add_polled(drain, rings->cpus.items[i].samples.fd) &&
             add_polled(drain, rings->cpus.items[i].tasks.fd);
    return ok;
}

/* The program's signals are for its own threads. */
static bool start_thread(struct drain *drain)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&drain->thread, NULL, run, drain);
    drain->has_thread = errno == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return drain->has_thread;
}

struct drain *drain_start(struct sampler *sampler, struct trace *trace,
                          const struct drain_ends *ends, struct error *err)
{
    AUTO(drain) *drain = malloc(sizeof *drain);
    if (!drain)
        return as_null(fail_memory(err));
    *drain = (struct drain){.sampler = sampler,
                            .pidfd_count = ends->pidfd_count,
                            .nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            .deadline_ns = INT64_MAX,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    if (drain->nudge_fd < 0 || !(drain->harvest = harvest_new(sampler, trace, err)) ||
        !hotplug_init(&drain->hotplug, sampler) || !list_polled(drain, ends) ||
        !start_thread(drain))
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
    harvest_free(drain->harvest);
    batch_fini(&drain->batch);
    vector_fini(&drain->polled);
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
    while (!drain->ready)
        pthread_cond_wait(&drain->changed, &drain->lock);
    struct batch full = drain->batch;
    drain->batch = *batch;
    drain->handed_over_ns = full.until_ns;
    drain->ready = false;
    bool ended = drain->ended;
    pthread_mutex_unlock(&drain->lock);
    *batch = full;
    return !ended;
}

struct sampler_counts drain_counts(const struct drain *drain)
{
    return drain->counts;
}
