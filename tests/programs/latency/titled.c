/* titled ROOM: a child writes a title over its arguments, and both processes work alike. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../recording/spin.h"

int main(int argc, char **argv)
{
    if (fork() == 0) {
        memset(argv[0], 0, (size_t)(strchr(argv[argc - 1], 0) - argv[0]));
        strcpy(argv[0], "shop: writer 1");
    }
    spin(300);
    wait(NULL);
    return 0;
}
