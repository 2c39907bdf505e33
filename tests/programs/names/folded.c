/* Two functions of the same code, which a linker folds. One of them is also inlined. */
#define SPIN                                 \
    for (volatile int i = 0; i < 20000; i++) \
    continue

static inline __attribute__((always_inline)) void private_twin(void)
{
    SPIN;
}

void (*volatile out_of_line)(void) = private_twin;

void public_twin(void)
{
    SPIN;
}

int main(void)
{
    private_twin();
    return 0;
}
