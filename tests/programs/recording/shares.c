/* shares MS [THREADS]: each thread spends MS in half, third and sixth, in those proportions. */
#include <pthread.h>
#include <stdlib.h>

#include "spin.h"

static FRAME void half(double ms)
{
    spin(ms / 2);
}

static FRAME void third(double ms)
{
    spin(ms / 3);
}

static FRAME void sixth(double ms)
{
    spin(ms / 6);
}

static FRAME void *work(void *total_ms)
{
    const double round_ms = 100;
    for (double done = 0; done < *(double *)total_ms; done += round_ms) {
        half(round_ms);
        third(round_ms);
        sixth(round_ms);
    }
    return NULL;
}

FRAME int main(int argc, char **argv)
{
    double ms = atof(argv[1]);
    pthread_t others[64];
    int count = argc > 2 ? atoi(argv[2]) - 1 : 0;
    for (int i = 0; i < count; i++)
        pthread_create(&others[i], NULL, work, &ms);
    work(&ms);
    for (int i = 0; i < count; i++)
        pthread_join(others[i], NULL);
    return 0;
}
