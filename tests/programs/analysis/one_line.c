/* Two functions whose code is all on one line. */
#include "../recording/spin.h"

#define BOTH()                     \
    static FRAME void first(void)  \
    {                              \
        spin(60);                  \
    }                              \
    static FRAME void second(void) \
    {                              \
        spin(30);                  \
    }

BOTH();

int main(void)
{
    first();
    second();
    return 0;
}
