/* An allocator of one block, whose free() is inlined into its caller. */
#include <stddef.h>
#include <unistd.h>

static _Alignas(16) char only[1 << 20];
static void *volatile available = only;

__attribute__((noipa)) void *je_malloc(size_t size)
{
    return size <= sizeof only ? available : NULL;
}

__attribute__((noipa)) static void churn(size_t size)
{
    available = je_malloc(size);
}

static int pause_for_line(void)
{
    return write(1, "ready\n", 6) != 6 || read(0, &(char){0}, 1) < 0;
}

int main(void)
{
    if (pause_for_line())
        return 1;
    churn(sizeof only);
    churn(0);
    return pause_for_line();
}
