/* large_stack SHAPE MS: the same work for that long on a shallow stack and under 4 MB, in turns.
 * SHAPE is `array`, for one large frame, or `recursion`, for thousands. It prints the CPU time of
 * each, in ms. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

enum { STACK_BYTES = 4 << 20, FRAME_BYTES = 1024, STEPS = 4000000 };

static volatile unsigned long sink;

static FRAME double work(void)
{
    double start = thread_ms();
    unsigned long state = sink;
    for (long i = 0; i < STEPS; i++) {
        state = state * 6364136223846793005 + 1;
        __asm__ volatile("" : "+r"(state));
    }
    sink = state;
    return thread_ms() - start;
}

static FRAME double shallow(void)
{
    return work();
}

static FRAME double deep(int frames, size_t bytes)
{
    volatile char array[bytes];
    for (size_t i = 0; i < bytes; i += FRAME_BYTES * 4)
        array[i] = 0;
    return (frames > 1 ? deep(frames - 1, bytes) : work()) + array[0];
}

FRAME int main(int argc, char **argv)
{
    int frames = strcmp(argv[1], "array") == 0 ? 1 : STACK_BYTES / FRAME_BYTES;
    double shallow_ms = 0, deep_ms = 0;
    while (shallow_ms < atof(argv[argc - 1])) {
        shallow_ms += shallow();
        deep_ms += deep(frames, STACK_BYTES / frames);
    }
    printf("{\"shallow\": %f, \"deep\": %f}\n", shallow_ms, deep_ms);
    return 0;
}
