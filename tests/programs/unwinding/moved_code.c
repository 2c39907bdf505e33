/*
 * moved_code copy|other [wait]
 * Puts anonymous memory in the place of some of its code, with a copy of that code or with a change
 * in it, and then runs there.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "spin.h"

#define HUGE_BYTES (2 << 20)
#define MOVED KEPT __attribute__((section("moved")))

__asm__(".pushsection moved,\"ax\"\n.balign 2097152\n.subsection 1\n.balign 2097152\n.popsection");
extern char moved_start[] __asm__("__start_moved");

MOVED static void inner(void)
{
    for (int i = 0; i < 1000000; i++)
        sink++;
}

MOVED static void outer(void)
{
    while (has_time_left())
        inner();
}

int main(int count, char **arguments)
{
    static char saved[HUGE_BYTES];
    memcpy(saved, moved_start, HUGE_BYTES);
    saved[HUGE_BYTES - 1] += strcmp(arguments[1], "other") == 0;
    if (mmap(moved_start, HUGE_BYTES, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        return 1;
    memcpy(moved_start, saved, HUGE_BYTES);
    if (mprotect(moved_start, HUGE_BYTES, PROT_READ | PROT_EXEC))
        return 1;
    if (count > 2 && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
        return 1;
    outer();
    sink++;
    return 0;
}
