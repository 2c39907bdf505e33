/* Preloaded, it moves the wall clock by as many seconds as the link ./step names. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    char step[32] = "";
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && readlink("step", step, sizeof step - 1) > 0)
        now->tv_sec += atol(step);
    return status;
}
