/* A program, or a library, whose work is in a function called NAME. As a program: named MS [wait].
 * With `wait` it says that it is there, and begins at the end of its input. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

FRAME void NAME(double ms)
{
    spin(ms);
}

FRAME int main(int argc, char **argv)
{
    if (argc > 2) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    NAME(atof(argv[1]));
    return 0;
}
