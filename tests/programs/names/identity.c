/* Functions that the compiler splits, copies or aliases. Built twice, with and without SECOND. */
#include <time.h>

#define SPIN(rounds)                            \
    for (volatile int i = 0; i < (rounds); i++) \
    continue

#ifdef SECOND
#line 1 "second.c"
__attribute__((noipa)) static void twin(void)
{
    SPIN(20000);
}

void call_twin(void)
{
    twin();
    SPIN(1);
}
#else
void call_twin(void);

__attribute__((noipa)) static void twin(void)
{
    SPIN(20000);
}

__attribute__((cold, noipa)) static void rarely(void)
{
}

/* Its second loop becomes split.cold. */
__attribute__((noipa)) void split(int unlikely)
{
    SPIN(10000);
    if (unlikely) {
        rarely();
        SPIN(10000);
    }
}

struct pair {
    int rounds, unused[8];
};

/* Only a copy with other parameters is left: reshaped.isra.0 or reshaped.constprop.0. */
__attribute__((noinline)) static void reshaped(const struct pair *pair, int step)
{
    SPIN(pair->rounds * step);
}

static inline __attribute__((always_inline)) void both_ways(void)
{
    SPIN(10000);
}

__attribute__((noipa)) void __internal_work(void)
{
    SPIN(20000);
}
void work(void) __attribute__((weak, alias("__internal_work")));

int main(int count, char **arguments)
{
    void (*volatile out_of_line)(void) = both_ways;
    while (clock() < CLOCKS_PER_SEC / 4) {
        twin();
        call_twin();
        split(count);
        reshaped(&(struct pair){10000 * count}, 2);
        both_ways();
        out_of_line();
        __internal_work();
    }
    return !arguments;
}
#endif
