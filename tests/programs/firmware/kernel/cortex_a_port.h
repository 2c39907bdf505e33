/* For QEMU's virt board. Tasks run in system mode, and handlers in supervisor mode. A context is
 * two unused words, r0 to r12, lr, pc and CPSR. An interrupt that switches no task saves none. */
#define GIC_CONTROL (*(volatile uint32_t *)0x08000000)
#define GIC_ENABLE (*(volatile uint32_t *)0x08000100)
#define GIC_CORE_CONTROL (*(volatile uint32_t *)0x08010000)
#define GIC_PRIORITY_MASK (*(volatile uint32_t *)0x08010004)
#define GIC_ACKNOWLEDGE (*(volatile uint32_t *)0x0801000c)
#define GIC_END (*(volatile uint32_t *)0x08010010)

enum {
    CONTEXT_WORDS = 18,
    COUNTS_A_TICK = (int)(62500 / HASTE),
    TIMER_INTERRUPT = 27,
    SYSTEM_MODE = 0x1f,
    STARTS_IN_A_TASK = false
};

/* A stack whose task is about to start. */
#define NEW_STACK(paint, top, pc, link, argument)                                         \
    {                                                                                     \
        [0 ...(top) - CONTEXT_WORDS - 1] = (paint), [(top)-3] = (word)(link), (word)(pc), \
                                      SYSTEM_MODE                                         \
    }

#define COUNT_DOWN(count) __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(count)::"cc")

// clang-format off
#define DEFINE_SWITCH(unused) __asm__(                                                           \
    ".section .vectors, \"ax\"\n"                                                                \
    ".globl _start\n"                                                                            \
    "_start: b reset\n nop\n"                                                                    \
    "swi_vector: ldr pc, =FreeRTOS_SWI_Handler\n nop\n nop\n nop\n"                              \
    "irq_vector: ldr pc, =FreeRTOS_IRQ_Handler\n .ltorg\n"                                       \
    "reset: adr r0, _start\n mcr p15, 0, r0, c12, c0, 0\n"                                       \
    "   cps #0x12\n ldr sp, =stack_top - 1024\n cps #0x1f\n ldr sp, =stack_top - 2048\n"         \
    "   cps #0x13\n ldr sp, =stack_top\n bl start_ticks\n svc 0\n .ltorg\n"                      \
    ".text\n"                                                                                    \
    "FreeRTOS_IRQ_Handler: sub lr, #4\n push {lr}\n cps #0x13\n push {r0-r3, r12, lr}\n"         \
    "   bl on_trap\n cmp r0, #0\n pop {r0-r3, r12, lr}\n cps #0x12\n pop {lr}\n"                 \
    "   bne FreeRTOS_SWI_Handler\n movs pc, lr\n"                                                \
    "FreeRTOS_SWI_Handler: srsdb sp!, #0x1f\n cps #0x1f\n push {r0-r12, lr}\n sub r0, sp, #8\n"  \
    "   cps #0x13\n bl switch_tasks\n"                                                           \
    "   cps #0x1f\n add sp, r0, #8\n pop {r0-r12, lr}\n rfeia sp!\n")
// clang-format on

bool on_tick(void);

static inline void mask_interrupts(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static inline void unmask_and_yield(void)
{
    __asm__ volatile("svc 0\n cpsie i" ::: "memory");
}

static void set_next_tick(void)
{
    static uint64_t due;
    due += COUNTS_A_TICK;
    __asm__ volatile("mcrr p15, 3, %Q0, %R0, c14" : : "r"(due));
}

KEEP void start_ticks(void)
{
    GIC_ENABLE = 1 << TIMER_INTERRUPT;
    GIC_PRIORITY_MASK = 0xff;
    GIC_CONTROL = GIC_CORE_CONTROL = 1;
    set_next_tick();
    __asm__ volatile("mcr p15, 0, %0, c14, c3, 1" : : "r"(1));
}

KEEP bool on_trap(void)
{
    uint32_t interrupt = GIC_ACKNOWLEDGE;
    set_next_tick();
    bool has_woken = on_tick();
    GIC_END = interrupt;
    return has_woken;
}
