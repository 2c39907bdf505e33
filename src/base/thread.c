#include "base/thread.h"

#include <errno.h>
#include <signal.h>

#include "base/numbers.h"

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* A fault that is blocked kills the process without running its handler. */
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        sigdelset(&blocked, FAULTS[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = code;
    return code == 0;
}
