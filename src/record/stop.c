#include "record/stop.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

struct stop {
    atomic_bool requested;
    int fd;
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
