/* idle_threads COUNT MS: starts threads that sleep, stops itself, and spins once it is continued.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static void *rest(void *unused)
{
    pause();
    return unused;
}

FRAME int main(int argc, char **argv)
{
    pthread_t thread;
    for (int i = atoi(argv[1]); i > 0; i--)
        if (pthread_create(&thread, NULL, rest, NULL) != 0)
            return 1;
    raise(SIGSTOP);
    spin(atof(argv[argc - 1]));
    return 0;
}
