/* faults PAGES MS [stop]: a thread takes a fault on each of PAGES pages, and then the main one
 * spins. Prints the process's faults and CPU time. With "stop", its parent is stopped meanwhile. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "spin.h"

static FRAME void *touch(void *pages)
{
    size_t page = (size_t)getpagesize(), size = (size_t)atoi(pages) * page;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += page)
        memory[i] = 1;
    return NULL;
}

FRAME int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc > 3)
        kill(getppid(), SIGSTOP);
    pthread_create(&thread, NULL, touch, argv[1]);
    pthread_join(thread, NULL);
    spin(atof(argv[2]));
    if (argc > 3)
        kill(getppid(), SIGCONT);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %f\n", usage.ru_minflt + usage.ru_majflt, clock() * 1e3 / CLOCKS_PER_SEC);
    return 0;
}
