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

int64_t suspension_allow(const struct suspension *suspension)
{
    sigset_t pending, held;
    if (sigpending(&pending) != 0 || !sigismember(&pending, SIGTSTP))
        return 0;
    int64_t start_ns = clock_monotonic_ns();
    pthread_sigmask(SIG_SETMASK, &suspension->mask_before, &held);
    pthread_sigmask(SIG_SETMASK, &held, NULL);
    return clock_monotonic_ns() - start_ns;
}
