/* With --gc-sections, what describes `unused` is left at address 0, and reaches over `live`. */
volatile int sink;

#define TEN(statement)                                                                        \
    statement statement statement statement statement statement statement statement statement \
        statement

static inline __attribute__((always_inline)) void filler(void)
{
    TEN(TEN(TEN(sink++;)))
}

void unused(void)
{
    filler();
    filler();
}

__attribute__((noinline)) void live(void)
{
    sink = 7; /* LIVE */
}

int main(void)
{
    live();
    return 0;
}
