/* generated MS: spends MS in x86-64 code that it has made, and names that in a perf map. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../recording/spin.h"

static const unsigned char COUNT_DOWN[] = {
    0x55,             /* push %rbp */
    0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
    0xff, 0xcf,       /* dec %edi */
    0x75, 0xfc,       /* jnz to the dec */
    0x5d,             /* pop %rbp */
    0xc3,             /* ret */
};

FRAME int main(int argc, char **argv)
{
    void *code = mmap(NULL, sizeof COUNT_DOWN, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    memcpy(code, COUNT_DOWN, sizeof COUNT_DOWN);
    fprintf(map, "%lx %zx count_down\n", (unsigned long)code, sizeof COUNT_DOWN);
    fclose(map);
    for (double end = thread_ms() + atof(argv[argc - 1]); thread_ms() < end;)
        ((void (*)(int))code)(500000);
    return 0;
}
