/*
 * depth SHAPE FRAMES PLACE MS: spins under FRAMES calls of `large`, `small` or `untouched`.
 * PLACE is main or thread; or carved, fiber or handler, for a stack at the bottom of a huge
 * mapping.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "spin.h"

enum { STACK_BYTES = 1 << 20, HUGE_BYTES = 12 << 20 };

static char **arguments;
static double ms;

#define RECURSION(name, bytes)         \
    static FRAME void name(int frames) \
    {                                  \
        volatile char array[bytes];    \
        array[0] = 0;                  \
        if (frames > 1)                \
            name(frames - 1);          \
        else                           \
            spin(ms);                  \
        array[0]++;                    \
    }

RECURSION(small, 1)
RECURSION(large, 1024)
RECURSION(untouched, 128 * 1024)

static FRAME void *descend(void *unused)
{
    const char *shape = arguments[1];
    int frames = atoi(arguments[2]);
    (!strcmp(shape, "small") ? small : !strcmp(shape, "large") ? large : untouched)(frames);
    return unused;
}

/* Every page can be read, so nothing but knowledge of the stack's end stops a copy. */
static void *huge_mapping(void)
{
    return mmap(NULL, HUGE_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void run_thread(void *stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (stack)
        pthread_attr_setstack(&attributes, stack, STACK_BYTES);
    pthread_create(&thread, &attributes, descend, NULL);
    pthread_join(thread, NULL);
}

static void run_fiber(void)
{
    ucontext_t fiber, home;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = huge_mapping(), .ss_size = STACK_BYTES};
    fiber.uc_link = &home;
    makecontext(&fiber, (void (*)(void))descend, 0);
    swapcontext(&home, &fiber);
}

static void on_signal(int number)
{
    descend(&number);
}

static void run_handler(void)
{
    sigaltstack(&(stack_t){.ss_sp = huge_mapping(), .ss_size = STACK_BYTES}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

FRAME int main(int argc, char **argv)
{
    arguments = argv;
    ms = atof(argv[argc - 1]);
    const char *place = argv[3];
    if (!strcmp(place, "main"))
        descend(NULL);
    else if (!strcmp(place, "fiber"))
        run_fiber();
    else if (!strcmp(place, "handler"))
        run_handler();
    else
        run_thread(strcmp(place, "carved") ? NULL : huge_mapping());
    return 0;
}
