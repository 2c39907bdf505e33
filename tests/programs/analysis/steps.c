/* steps PERCENT: functions that take turns, of which `encode` takes PERCENT longer. */
#include <stdlib.h>

#include "../recording/spin.h"

/* Each looks at the clock often, so that its time is its own and is exact. */
#define STEP(name)                                              \
    static FRAME void name(double ms)                           \
    {                                                           \
        for (double end = thread_ms() + ms; thread_ms() < end;) \
            for (volatile int i = 0; i < 20000; i++)            \
                continue;                                       \
    }

STEP(parse)
STEP(encode)
STEP(compress)
STEP(send_off)

int main(int argc, char **argv)
{
    double factor = 1 + (argc > 1 ? atof(argv[1]) : 0) / 100;
    for (int round = 0; round < 10; round++) {
        parse(20);
        encode(15 * factor);
        compress(10);
        send_off(5);
    }
    return 0;
}
