/* A loader, then a loop that reaches one handler through a trampoline and others from inlined code.
 */
#include "../recording/spin.h"

namespace server
{

FRAME void load()
{
    spin(100);
}
FRAME void on_timer(int)
{
    spin(2);
}
FRAME void get()
{
    spin(3);
}
FRAME void put()
{
    spin(2);
}

void (*volatile commands[])() = {get, put};

FRAME void on_request(int turn)
{
    commands[turn % 2]();
    spin(1);
}

FRAME void forward(int turn)
{
    on_request(turn);
}
FRAME void flush()
{
    spin(2);
}
inline __attribute__((always_inline)) void tidy()
{
    flush();
}

FRAME void on_even()
{
    spin(1.5);
}
FRAME void on_odd()
{
    spin(1.5);
}

void (*volatile by_parity[])() = {on_even, on_odd};

inline __attribute__((always_inline)) void route(int turn)
{
    by_parity[turn % 2]();
}

FRAME void loop()
{
    for (int turn = 0; turn < 60; turn++) {
        forward(turn);
        on_timer(turn);
        tidy();
        route(turn);
    }
}

} // namespace server

FRAME int main()
{
    server::load();
    server::loop();
}
