/* Spends its time in the places where each architecture differs. The argument names the case. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

KEPT void *work(void *unused)
{
    spin();
    sink++;
    return unused;
}

KEPT void thread(void)
{
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    pthread_join(other, NULL);
}

KEPT void handler(int unused)
{
    (void)unused;
    work(NULL);
    sink++;
}

KEPT void signalled(int flags)
{
    static char alternate[65536];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    sink++;
}

KEPT void clocks(void)
{
    struct timespec now;
    while (has_time_left())
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void system_calls(void)
{
    while (has_time_left())
        for (int i = 0; i < 10000; i++)
            sink += getppid();
}

KEPT void sleeps(void)
{
    usleep(3 * SPIN_MS * 1000);
    sink++;
}

KEPT void fiber(void)
{
    static ucontext_t outside, inside;
    static char buffer[32 * 1024];
    getcontext(&inside);
    inside.uc_stack = (stack_t){buffer, 0, sizeof buffer};
    inside.uc_link = &outside;
    makecontext(&inside, (void (*)(void))handler, 1, 0);
    swapcontext(&outside, &inside);
}

int main(int count, char **arguments)
{
    const char *name = arguments[count - 1];
    if (strcmp(name, "thread") == 0)
        thread();
    else if (strstr(name, "signal"))
        signalled((strstr(name, "rt_") ? SA_SIGINFO : 0) |
                  (strstr(name, "aside") ? SA_ONSTACK : 0));
    else if (strcmp(name, "clocks") == 0)
        clocks();
    else if (strcmp(name, "system_calls") == 0)
        system_calls();
    else if (strcmp(name, "sleeps") == 0)
        sleeps();
    else if (strcmp(name, "fiber") == 0)
        fiber();
    else
        work(NULL);
    sink++;
    return 0;
}
