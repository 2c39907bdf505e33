#include "os/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/numbers.h"

/* musl's default is 128 KiB, too little for demangling and for libdw. */
#define LEAST_STACK_BYTES (2 * MIB)

static int create(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    size_t usual_bytes = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &usual_bytes);
    pthread_attr_setstacksize(&attributes, MAX(usual_bytes, LEAST_STACK_BYTES));
    int code = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return code;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* A fault that is blocked kills the process without running its handler. */
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        sigdelset(&blocked, FAULTS[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int code = create(thread, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = code;
    return code == 0;
}

static bool set_policy(int policy)
{
    return sched_setscheduler(0, policy, &(struct sched_param){0}) == 0;
}

static void *close_descriptor(void *fd)
{
    close((int)(intptr_t)fd);
    return NULL;
}

void fd_close_in_background(int fd)
{
    pthread_t thread;
    if (thread_start(&thread, close_descriptor, (void *)(intptr_t)fd))
        pthread_detach(thread);
    else
        close(fd);
}

/* Without privilege there is still the short time slice, which from Linux 6.12 on lets a thread
 * that wakes go first. */
void thread_raise_priority(void)
{
    enum { URGENT_NICENESS = -15, SHORTEST_SLICE_NS = 100000 };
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

struct batch_policy batch_policy_begin(void)
{
    return (struct batch_policy){sched_getscheduler(0) == SCHED_OTHER && set_policy(SCHED_BATCH)};
}

void batch_policy_fini(struct batch_policy *policy)
{
    if (policy->changed_policy)
        set_policy(SCHED_OTHER);
}

/* The call fails only where there are more CPUs than the set holds. */
unsigned usable_cpu_count(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : CPU_SETSIZE;
}
