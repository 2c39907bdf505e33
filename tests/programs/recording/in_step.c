/* in_step HZ MS: a thread goes round a loop of exactly that rate, and spends half of each round in
 * each of two functions. It goes by the time of day, so nothing shifts its phase. */
#include <pthread.h>
#include <stdlib.h>

#include "spin.h"

static long period_ns;

static inline long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static FRAME void early(void)
{
    while (now_ns() % period_ns < period_ns / 2)
        continue;
}

static FRAME void late(void)
{
    while (now_ns() % period_ns >= period_ns / 2)
        continue;
}

static FRAME void *go_round(void *ms)
{
    for (long rounds = 1; rounds % 100 || thread_ms() < atof(ms); rounds++) {
        early();
        late();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    period_ns = 1000000000L / atol(argv[1]);
    pthread_t thread;
    pthread_create(&thread, NULL, go_round, argv[2]);
    return pthread_join(thread, NULL);
}
