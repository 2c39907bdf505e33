/* Between the lines "began" and "ended", calls leak() five times. Nothing else allocates. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile latest;

__attribute__((noipa)) void leak(void)
{
    latest = malloc(200);
}

int main(void)
{
    if (write(STDOUT_FILENO, "began\n", 6) < 0)
        return 1;
    for (int i = 0; i < 5; i++)
        leak();
    return write(STDOUT_FILENO, "ended\n", 6) < 0;
}
