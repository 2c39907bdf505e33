/*
 * stale_words ROUNDS: under 200 KB of stack, one call site leads in turn down two paths. Each has a
 * large frame that it never writes, where the other's return addresses lie on unharmed. Every round
 * ends in exactly one page fault at the end of each path.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

static volatile char *page;

#define UNTOUCHED(bytes)   \
    char untouched[bytes]; \
    __asm__ volatile("" : : "r"(untouched))

static FRAME void fault(void)
{
    *page = 1;
}

static FRAME void small_inner(void)
{
    fault();
}

static FRAME void large_outer(void)
{
    UNTOUCHED(10000);
    small_inner();
}

static FRAME void large_inner(int bytes)
{
    UNTOUCHED(bytes);
    fault();
}

static FRAME void small_outer(void)
{
    large_inner(20000 + rand() % 4096);
}

static FRAME void dispatch(int rounds)
{
    static void (*volatile const PATHS[])(void) = {large_outer, small_outer};
    UNTOUCHED(200000);
    for (int turn = 0; turn < 2 * rounds; turn++) {
        madvise((void *)page, 1, MADV_DONTNEED);
        PATHS[turn % 2]();
        usleep(100);
    }
}

FRAME int main(int argc, char **argv)
{
    page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    dispatch(atoi(argv[argc - 1]));
    return 0;
}
