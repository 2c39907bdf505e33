/* main calls mid, into which twist and, within that, mix are inlined; most time goes to mix. */
#include <stdlib.h>
#include <time.h>

struct state {
    unsigned long value, rounds;
};

static inline __attribute__((always_inline)) unsigned long mix(unsigned long value)
{
    return value % 1000003 * value + 12345 / (value | 1); /* HOT */
}

static inline __attribute__((always_inline)) void twist(struct state *state)
{
    for (unsigned long i = 0; i < state->rounds; i++)
        state->value = mix(state->value + i); /* CALLS MIX */
}

__attribute__((noinline)) unsigned long mid(struct state *state)
{
    twist(state); /* CALLS TWIST */
    return state->value;
}

int main(int count, char **arguments)
{
    struct state state = {(unsigned long)count, 100000};
    clock_t end = count > 1 ? atol(arguments[1]) * (CLOCKS_PER_SEC / 1000) : 0;
    while (clock() < end)
        mid(&state); /* CALLS MID */
    return state.value == 42;
}
