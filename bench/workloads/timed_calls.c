/* timed_calls COUNT MICROSECONDS: calls handle(), which takes that long or up to a fifth longer,
 * and prints how many nanoseconds each call took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

__attribute__((noipa)) long handle(long wanted_ns)
{
    long start_ns = now_ns(), took_ns;
    while ((took_ns = now_ns() - start_ns) < wanted_ns)
        continue;
    return took_ns;
}

int main(int argc, char **argv)
{
    long count = atol(argv[argc - 2]), least_us = atol(argv[argc - 1]);
    for (long i = 0; i < count; i++)
        printf("%ld\n", handle(least_us * (1000 + i % 200)));
    return 0;
}
