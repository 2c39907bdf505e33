/*
 * interrupted KIB TURNS: a fixed amount of work under that much stack. Prints the seconds that it
 * took, and those of them in which the loop was not running.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST_INTERRUPTION 1e-6

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work(long turns)
{
    double start = now(), before = start, interrupted = 0;
    for (; turns; turns--) {
        double after = now();
        interrupted += after - before > SHORTEST_INTERRUPTION ? after - before : 0;
        before = after;
    }
    printf("%f %f\n", before - start, interrupted);
}

static __attribute__((noinline)) void descend(int kib, long turns)
{
    volatile char frame[1000];
    frame[0] = 0;
    if (kib)
        descend(kib - 1, turns);
    else
        work(turns);
    frame[0]++;
}

int main(int argc, char **argv)
{
    descend(atoi(argv[1]), atol(argv[argc - 1]));
    return 0;
}
