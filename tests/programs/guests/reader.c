/* reader MS: spends MS in its own code, and MS in the kernel's. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../recording/spin.h"

static FRAME void reads(double ms)
{
    static char bytes[4096];
    int fd = open("/dev/urandom", O_RDONLY);
    for (double end = thread_ms() + ms; thread_ms() < end;)
        if (read(fd, bytes, sizeof bytes) < 0)
            exit(1);
}

FRAME int main(int argc, char **argv)
{
    spin(atof(argv[argc - 1]));
    reads(atof(argv[argc - 1]));
    return 0;
}
