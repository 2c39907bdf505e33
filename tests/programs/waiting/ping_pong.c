/* Two threads pass a byte through pipes, ROUNDS times each way. The answer takes a little longer in
 * every other round, and the main thread awaits the two kinds at the same depth of the stack. It
 * prints the nanoseconds that each took by its own clock. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "steps.h"

static int there[2], back[2];
static long slow_ns;

static void *answer(void *unused)
{
    pthread_setname_np(pthread_self(), "answer");
    for (char is_slow; read(there[0], &is_slow, 1) == 1; sink += write(back[1], "", 1))
        for (long end_ns = is_slow ? now_ns(CLOCK_MONOTONIC) + slow_ns : 0;
             end_ns && now_ns(CLOCK_MONOTONIC) < end_ns;)
            continue;
    return unused;
}

STEP ask_quick(void)
{
    char byte = 0;
    sink += write(there[1], &byte, 1) + read(back[0], &byte, 1);
}

STEP ask_slow(void)
{
    char byte = 1;
    sink += write(there[1], &byte, 1) + read(back[0], &byte, 1);
}

int main(int count, char **words)
{
    pthread_t thread;
    if (count != 3 || pipe(there) != 0 || pipe(back) != 0)
        return 2;
    slow_ns = atol(words[2]);
    pthread_create(&thread, NULL, answer, NULL);
    long quick_total_ns = 0, slow_total_ns = 0, start_ns = now_ns(CLOCK_MONOTONIC);
    for (long rounds = atol(words[1]); rounds > 0; rounds -= 2) {
        ask_quick();
        long middle_ns = now_ns(CLOCK_MONOTONIC);
        ask_slow();
        quick_total_ns += middle_ns - start_ns;
        start_ns = now_ns(CLOCK_MONOTONIC);
        slow_total_ns += start_ns - middle_ns;
    }
    close(there[1]);
    pthread_join(thread, NULL);
    printf("{\"ask_quick\": %ld, \"ask_slow\": %ld}\n", quick_total_ns, slow_total_ns);
}
