/* The smallest program with several shapes of frame and an inlined call, for any architecture. */
volatile int sink;

void _start(void);

static inline __attribute__((always_inline)) void count(int rounds)
{
    while (rounds--)
        sink += rounds;
}

__attribute__((noipa)) static void leaf(volatile char *bytes)
{
    count(bytes[0]);
}

__attribute__((noipa)) static void uneven(int size)
{
    _Alignas(64) volatile char aligned[64];
    leaf(__builtin_alloca(size));
    leaf(aligned);
}

void _start(void)
{
    for (;;)
        uneven(sink);
}

/* Named by Arm's unwind tables. */
void __aeabi_unwind_cpp_pr0(void) __attribute__((alias("_start")));
void __aeabi_unwind_cpp_pr1(void) __attribute__((alias("_start")));
