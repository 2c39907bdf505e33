/* On x86-64, two routines without rules that only zeros part. Elsewhere, calls of a function that
 * returns a struct, and so pops its pointer on 32-bit x86. */
#define SPIN_MS 200
#include "spin.h"

#ifdef __x86_64__
#define ROUTINE(name)                                                                    \
    ".byte 0, 0, 0\n" name ":\npush %rbx\nmov $1000000, %ebx\n1: dec %ebx\njnz 1b\npop " \
    "%rbx\nret\n"
__asm__(".text\n" ROUTINE("one") ROUTINE("other"));
void one(void);
void other(void);

static void work(void)
{
    one();
    other();
}
#else
struct pair {
    long first, second;
};

KEPT static struct pair make_pair(long seed)
{
    for (int i = 0; i < 100000; i++)
        sink += seed;
    return (struct pair){seed, (long)sink};
}

KEPT static long use_pairs(void)
{
    return make_pair(make_pair(1).second).second + make_pair(2).first;
}

static void work(void)
{
    sink += use_pairs();
}
#endif

int main(void)
{
    while (has_time_left())
        work();
    return 0;
}
