/* Code whose counts are known. The tests find lines by the comments at their ends. */
#define APART __attribute__((noinline))
/* Nine instructions that the compiler cannot move, nor merge with those of another number. */
#ifdef __aarch64__
#define STEPS(n) ({ __asm__ volatile(".rept 9; add x9, x9, " #n "; .endr" ::: "x9"); })
#else
#define STEPS(n) ({ __asm__ volatile(".rept 9; addl $" #n ", %%eax; .endr" ::: "eax", "cc"); })
#endif

volatile int sink;
int values[256], length = 256, three = 3;

void other_unit(void);

static inline __attribute__((always_inline)) void inlined(int i)
{
    if (i % 4 == 0)
        STEPS(10); /* quarter */
    STEPS(20);     /* inlined */
}

APART void branches(int i)
{
    if (i % 10 == 0)
        STEPS(30); /* tenth */
    if (i < 0)
        STEPS(40);                      /* never */
    i % 5 ? STEPS(50) : inlined(i / 5); /* one line */
#pragma nounroll
    for (int j = three; j; j--)
        STEPS(60); /* thrice */
}

APART void choose(int i)
{
    switch (i % 8) {
    case 0:
        STEPS(70); /* falls through */
    case 1:
        STEPS(80); /* fallen into */
        break;
    case 2:
        STEPS(90);
        break;
    case 3:
        STEPS(100);
        break;
    case 4 ... 7:
        STEPS(110); /* half */
        break;
    case -2:
        STEPS(120);
        break;
    default: /* leaves a hole in the table */
        __builtin_unreachable();
    }
    sink++;
}

APART void often_and_cheap(void)
{
    STEPS(130);
}

APART void seldom_and_dear(void)
{
#pragma nounroll
    for (int j = 3 * three; j; j--)
        STEPS(140);
}

void (*volatile targets[])(void) = {often_and_cheap, seldom_and_dear};

APART void dispatch(int i)
{
    targets[i % 5 == 0](); /* indirect */
    sink++;
}

APART void shared(int left)
{
    if (left)
        STEPS(150); /* left */
    else
        STEPS(160); /* right */
}

APART void vectorised(void)
{
    STEPS(170);
#pragma clang loop vectorize_width(4) interleave_count(2) unroll(disable)
    for (int i = 0; i < length; i++)
        values[i] += 3; /* vector */
}

APART static void namesake(void)
{
    STEPS(180);
}

APART void unused(void)
{
    STEPS(190);
}

APART void left_handler(int i)
{
    shared(1); /* from left */
    branches(i);
    choose(i);
    STEPS(200), STEPS(210), STEPS(220);
}

APART void right_handler(int i)
{
    shared(0); /* from right */
    dispatch(i);
    namesake();
    STEPS(230), STEPS(240), STEPS(250);
}

void work(void)
{
#pragma nounroll
    for (int i = 0; i < 80; i++) {
        left_handler(i);
        right_handler(i);
        if (i % 20 == 0)
            vectorised(), other_unit();
    }
    if (sink == -1)
        unused();
}
