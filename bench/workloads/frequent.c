/* frequent ROUNDS STEPS: calls handle() and getppid() with some work between, and prints how many
 * nanoseconds a round took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noipa)) void work(long steps)
{
    unsigned long value = sink;
    for (long i = 0; i < steps; i++)
        value = value * 6364136223846793005UL + 1;
    sink = value;
}

/* Like most functions it begins with a push, which the kernel emulates for either tool. */
__attribute__((noipa, optimize("no-omit-frame-pointer"))) int handle(long steps)
{
    work(steps);
    return getppid() != 0;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    long rounds = atol(argv[argc - 2]), steps = atol(argv[argc - 1]);
    double start_ns = now_ns();
    for (long i = 0; i < rounds; i++)
        handle(steps);
    printf("%.1f\n", (now_ns() - start_ns) / (double)rounds);
    return 0;
}
