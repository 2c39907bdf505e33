/* Two callbacks whose samples look alike. One hands over through a pointer; one is a handler. */
#include "../recording/spin.h"

#define WORK(name, ms)           \
    static FRAME void name(void) \
    {                            \
        spin(ms);                \
    }

WORK(read_query, 3)
WORK(close_connection, 1)
WORK(expire_keys, 3)
WORK(update_statistics, 1)

static void (*volatile on_readable[])(void) = {read_query, close_connection};

static FRAME void on_socket(void)
{
    for (volatile int i = 0; i < 2; i++)
        on_readable[i]();
}

static FRAME void on_timer(void)
{
    expire_keys();
    update_statistics();
}

static void (*volatile callbacks[])(void) = {on_socket, on_timer};

int main(void)
{
    for (int turn = 0; turn < 120; turn++)
        callbacks[turn % 2]();
    return 0;
}
