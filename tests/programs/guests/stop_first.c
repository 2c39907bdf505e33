/* Linked into a program, this stops it just before main() if STOP_FIRST is set. */
#include <signal.h>
#include <stdlib.h>

__attribute__((constructor)) static void stop_first(void)
{
    if (getenv("STOP_FIRST"))
        raise(SIGSTOP);
}
