#include "record/stop.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "os/clock.h"

enum { MOST_PENDING_PAUSES = 64 };

struct stop {
    atomic_bool requested;
    int fd;
    _Atomic int64_t pauses[MOST_PENDING_PAUSES]; /* a time, which is negative to resume; or 0 */
    _Atomic size_t pauses_made;
    size_t pauses_taken;
};

struct stop *stop_new(struct error *err)
{
    AUTO(stop) *stop = calloc(1, sizeof *stop);
    if (!stop)
        return as_null(fail_memory(err));
    stop->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (stop->fd < 0)
        return as_null(fail_errno(err, "cannot start recording"));
    return TAKE(stop);
}

void stop_free(struct stop *stop)
{
    if (!stop)
        return;
    fd_close(&stop->fd);
    free(stop);
}

void stop_request(struct stop *stop)
{
    int saved_errno = errno;
    atomic_store(&stop->requested, true);
    eventfd_write(stop->fd, 1);
    errno = saved_errno;
}

bool stop_is_requested(const struct stop *stop)
{
    return atomic_load(&stop->requested);
}

int stop_fd(const struct stop *stop)
{
    return stop->fd;
}

void stop_request_pause(struct stop *stop, bool is_paused)
{
    int64_t now_ns = clock_monotonic_ns();
    stop->pauses[stop->pauses_made++ % MOST_PENDING_PAUSES] = is_paused ? now_ns : -now_ns;
}

bool stop_take_pause(struct stop *stop, int64_t *time_ns, bool *is_paused)
{
    int64_t request = 0;
    while (!request && stop->pauses_taken < stop->pauses_made)
        request = atomic_exchange(&stop->pauses[stop->pauses_taken++ % MOST_PENDING_PAUSES], 0);
    *time_ns = llabs(request);
    *is_paused = request > 0;
    return request;
}
