/* main calls mid calls spin. Macros and the linker change where they lie. */
#include "spin.h"

#ifdef LARGE_BSS
char large_bss[16 << 20];
#define PLACED __attribute__((section(".far_text")))
#else
#define PLACED
#endif

void mid(void);

#ifndef ONLY_MAIN
PLACED KEPT void mid(void)
{
    volatile char frame[200];
    frame[0] = 1;
    spin();
    sink += frame[0];
}
#endif

#ifndef ONLY_MID
int main(void)
{
    mid();
    sink++;
    return 0;
}
#endif
