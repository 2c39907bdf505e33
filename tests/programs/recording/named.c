/* A library, or a program, whose work is in a function called NAME: named MS [wait [linger]].
 * Before the work if it waits, and after it if it lingers, it says "ready" and reads a line. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

FRAME void NAME(double ms)
{
    spin(ms);
}

static void wait_for_line(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

FRAME int main(int argc, char **argv)
{
    if (argc > 2)
        wait_for_line();
    NAME(atof(argv[1]));
    if (argc > 3)
        wait_for_line();
    return 0;
}
