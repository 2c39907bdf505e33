/* A context is r4 to r11, and behind them what the processor stacks. */
#define SYST_CSR (*(volatile uint32_t *)0xe000e010)
#define SYST_RVR (*(volatile uint32_t *)0xe000e014)
#define ICSR (*(volatile uint32_t *)0xe000ed04)
#define PENDSV_PRIORITY (*(volatile uint8_t *)0xe000ed22)

enum {
    CONTEXT_WORDS = 16,
    CYCLES_A_TICK = (int)(25000 / HASTE),
    PEND_SWITCH = 1 << 28,
    STARTS_IN_A_TASK = false
};

/* A stack whose task is about to start. */
#define NEW_STACK(paint, top, pc, link, argument)                                   \
    {                                                                               \
        [0 ...(top) - CONTEXT_WORDS - 1] = (paint), [(top)-8] = (word)(argument),   \
                                      [(top)-3] = (word)(link), (word)(pc), 1 << 24 \
    }

#define COUNT_DOWN(count) __asm__ volatile("1: subs %0, #1\n bne 1b" : "+l"(count)::"cc")

/* As in the real kernels, its unwind rules say nothing of what it pushes. */
#define DEFINE_SWITCH(name)                                                       \
    __attribute__((naked)) void name(void)                                        \
    {                                                                             \
        __asm__("   mrs r0, psp\n"                                                \
                "   stmdb r0!, {r4-r11}\n"                                        \
                "   push {r3, lr}\n"                                              \
                "1: cpsid i\n"                                                    \
                "   bl switch_tasks\n"                                            \
                "   cbnz r0, 2f\n"                                                \
                "   wfi\n"                                                        \
                "   cpsie i\n"                                                    \
                "   b 1b\n"                                                       \
                "2: pop {r3, lr}\n"                                               \
                "   ldmia r0!, {r4-r11}\n"                                        \
                "   msr psp, r0\n"                                                \
                "   orr lr, #4\n"                                                 \
                "   cpsie i\n"                                                    \
                "   bx lr");                                                      \
    }                                                                             \
    __attribute__((section(".vectors"), used)) static void *const VECTORS[16] = { \
        stack_top, Reset_Handler, [14] = name, SysTick_Handler}

extern char stack_top[];
bool on_tick(void);

static inline void mask_interrupts(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static inline void unmask_and_yield(void)
{
    ICSR = PEND_SWITCH;
    __asm__ volatile("cpsie i\n isb" ::: "memory");
}

void SysTick_Handler(void)
{
    if (on_tick())
        ICSR = PEND_SWITCH;
}

void Reset_Handler(void)
{
    static word first_switch[8];
    __asm__ volatile("msr psp, %0" : : "r"(first_switch + 8));
    PENDSV_PRIORITY = 0xff;
    SYST_RVR = CYCLES_A_TICK - 1;
    SYST_CSR = 7;
    for (;;)
        unmask_and_yield();
}
