/* Says "ready" and where its generated code is, reads a line, and runs that code for 100 ms. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "spin.h"

__attribute__((section("pattern"))) static FRAME void count(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

FRAME int main(void)
{
    extern char __start_pattern[], __stop_pattern[];
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, __start_pattern, __stop_pattern - __start_pattern);
    __builtin___clear_cache(code, code + 4096);
    count();
    printf("ready\n%lx\n", (unsigned long)code);
    fflush(stdout);
    getchar();
    for (double end = thread_ms() + 100; thread_ms() < end;)
        ((void (*)(void))code)();
    return 0;
}
