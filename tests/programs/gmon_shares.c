/* Spends 0.6 s of CPU time: three quarters in heavy(), which is called three times as often. */
#include <time.h>

static volatile unsigned long sink;

__attribute__((noipa)) void heavy(void)
{
    for (int i = 0; i < 500000; i++)
        sink += i;
}

__attribute__((noipa)) void light(void)
{
    for (int i = 0; i < 500000; i++)
        sink += i;
}

__attribute__((noipa)) void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        light();
    sink++;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC * 6 / 10) {
        for (int i = 0; i < 3; i++)
            heavy();
        descend(5);
    }
    return 0;
}
