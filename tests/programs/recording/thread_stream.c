/*
 * thread_stream FILE: starts threads without pause until FILE exists, from the first thread that a
 * recorder attaches to and from the last. Those still alive then cause one page fault each in
 * `touch`, and their number is printed.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum { IDLE_THREADS = 200, LIFETIME_US = 300000, PAUSE_US = 1000 };

static const char *path;
static atomic_int alive, touched;

static FRAME void touch(volatile char *page)
{
    *page = 1;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *live(void *unused)
{
    usleep(LIFETIME_US);
    if (access(path, F_OK) == 0) {
        touch(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        touched++;
    }
    alive--;
    return unused;
}

static void start(void *(*function)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * 1024);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_create(&thread, &attributes, function, NULL);
}

static void *stream(void *unused)
{
    do {
        alive++;
        start(live);
        usleep(PAUSE_US);
    } while (access(path, F_OK) != 0);
    alive--;
    return unused;
}

int main(int argc, char **argv)
{
    path = argv[argc - 1];
    touch(&(char){0}); /* its own page must not fault later */
    alive = 2;
    for (int i = 0; i < IDLE_THREADS; i++)
        start(idle);
    start(stream);
    puts("ready");
    fflush(stdout);
    stream(NULL);
    while (alive)
        usleep(PAUSE_US);
    printf("%d\n", touched);
    return 0;
}
