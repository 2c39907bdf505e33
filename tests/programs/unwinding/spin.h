/* What the programs in this folder share: a function that burns a set amount of CPU time. */
#pragma once

#include <time.h>

#define KEPT __attribute__((noipa))

#ifndef SPIN_MS
#define SPIN_MS 100
#endif

static volatile unsigned long sink;

static inline __attribute__((always_inline)) int has_time_left(void)
{
    return clock() < SPIN_MS * (CLOCKS_PER_SEC / 1000);
}

__attribute__((unused)) KEPT static void spin(void)
{
    while (has_time_left())
        for (int i = 0; i < 1000000; i++)
            sink++;
}
