#include "record/gdb/suspension.h"

#include "os/clock.h"

struct suspension suspension_defer(void)
{
    struct suspension suspension;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &stop, &suspension.mask_before);
    return suspension;
}

void suspension_fini(struct suspension *suspension)
{
    pthread_sigmask(SIG_SETMASK, &suspension->mask_before, NULL);
}

bool suspension_is_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTSTP);
}

int64_t suspension_allow(const struct suspension *suspension)
{
    sigset_t held;
    int64_t start_ns = clock_monotonic_ns();
    pthread_sigmask(SIG_SETMASK, &suspension->mask_before, &held);
    pthread_sigmask(SIG_SETMASK, &held, NULL);
    return clock_monotonic_ns() - start_ns;
}
