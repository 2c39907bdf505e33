/* requests COUNT MS [wait]: a server that prepares each request, and answers it in a new thread.
 * Each part takes about MS. It prints the CPU time of each function, and of all, in ms. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

static double mean_ms, prepare_ms, answer_ms;

static FRAME double work(void)
{
    double start = thread_ms();
    spin(mean_ms * (0.5 + drand48()));
    return thread_ms() - start;
}

static FRAME void prepare(void)
{
    prepare_ms += work();
}

static FRAME void *answer(void *nothing)
{
    answer_ms += work();
    return nothing;
}

FRAME int main(int argc, char **argv)
{
    mean_ms = atof(argv[2]);
    if (argc > 3) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    for (int left = atoi(argv[1]); left; left--) {
        pthread_t thread;
        prepare();
        if (pthread_create(&thread, NULL, answer, NULL) || pthread_join(thread, NULL))
            return 1;
    }
    printf("{\"prepare\": %f, \"answer\": %f, \"all\": %f}\n", prepare_ms, answer_ms,
           clock() * 1e3 / CLOCKS_PER_SEC);
    return 0;
}
