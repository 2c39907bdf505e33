/* Waits often, and runs little. */
#include <unistd.h>

int main(void)
{
    for (int i = 0; i < 400; i++)
        usleep(1100);
    return 0;
}
