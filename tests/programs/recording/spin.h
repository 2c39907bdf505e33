/* Work that is measured in the thread's own CPU time, so that a busy machine changes nothing. */
#pragma once

#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static FRAME __attribute__((unused)) void spin(double ms)
{
    for (double end = thread_ms() + ms; thread_ms() < end;)
        for (volatile int i = 0; i < 50000; i++)
            continue;
}
