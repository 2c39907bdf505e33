/* A library whose time goes to a static function that lies just after an exported one. */
#include <time.h>

int exported_neighbour(int value)
{
    return value + 1;
}

__attribute__((noipa)) static void hidden_spin(void)
{
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

void run(void)
{
    while (clock() < CLOCKS_PER_SEC / 6)
        hidden_spin();
}
