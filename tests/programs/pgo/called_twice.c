/* All the time goes to a loop that is entered twice. */
volatile long rounds = 1000;

__attribute__((noinline)) void spin(void)
{
#pragma nounroll
    for (long i = rounds; i; i--)
        __asm__ volatile(".rept 9; nop; .endr");
}

#ifdef NO_LINES
__attribute__((nodebug))
#endif
int main(void)
{
#ifdef LONG_WAY
    __asm__ volatile(".rept 20000; nop; .endr");
#else
    __asm__ volatile(".rept 100; nop; .endr");
#endif
    spin();
    spin();
    return 0;
}
