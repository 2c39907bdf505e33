/* Spends 60 ms of CPU time in two levels of inlined code. */
#include <time.h>

static inline __attribute__((always_inline)) void inner(volatile long *sum)
{
    for (int i = 0; i < 1000000; i++)
        *sum += i;
}

static inline __attribute__((always_inline)) void outer(volatile long *sum)
{
    inner(sum);
}

__attribute__((noipa)) static void spin(void)
{
    volatile long sum = 0;
    while (clock() < 60 * (CLOCKS_PER_SEC / 1000))
        outer(&sum);
}

int main(void)
{
    spin();
    return 0;
}
