/* A context is the program counter, mstatus, x1 and x5 to x31. The first task starts by a return.
 */
#define MTIMECMP (*(volatile uint64_t *)0x2004000)

enum {
    CONTEXT_WORDS = 31,
    COUNTS_A_TICK = (int)(10000 / HASTE),
    INTERRUPTS_ON_RETURN = 0x1880,
    STARTS_IN_A_TASK = true
};

/* A stack whose task is about to start, with a return address of 0. */
#define NEW_STACK(paint, top, pc, link, argument)                                    \
    {                                                                                \
        [0 ...(top) - CONTEXT_WORDS - 1] = (paint), (word)(pc), INTERRUPTS_ON_RETURN \
    }

#define COUNT_DOWN(count) __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(count))

#define EACH_REGISTER(operation)                                                                  \
    operation                                                                                     \
        " x1, 8(sp)\n"                                                                            \
        ".irp n, "                                                                                \
        "5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" operation \
        " x\\n, 4 * (\\n - 2)(sp)\n"                                                              \
        ".endr\n"

// clang-format off
#define DEFINE_SWITCH(unused) __asm__(                                                           \
    ".section .vectors, \"ax\"\n"                                                                \
    ".globl _start\n"                                                                            \
    "_start: la t0, freertos_risc_v_trap_handler\n csrw mtvec, t0\n"                             \
    "   li t0, 0x80\n csrs mie, t0\n"                                                           \
    "   lw sp, pxCurrentTCB\n lw sp, 0(sp)\n lw ra, 0(sp)\n addi sp, sp, 124\n"                  \
    "   csrsi mstatus, 8\n ret\n"                                                                \
    ".text\n .align 2\n"                                                                         \
    ".globl freertos_risc_v_trap_handler\n"                                                      \
    "freertos_risc_v_trap_handler: addi sp, sp, -124\n" EACH_REGISTER("sw")                      \
    "   csrr t0, mstatus\n sw t0, 4(sp)\n"                                                       \
    "   csrr a1, mcause\n csrr t0, mepc\n bltz a1, 1f\n addi t0, t0, 4\n"                        \
    "1: sw t0, 0(sp)\n lw t0, pxCurrentTCB\n sw sp, 0(t0)\n"                                     \
    "   mv a0, sp\n la sp, stack_top\n call on_trap\n"                                           \
    "   mv sp, a0\n lw t0, 0(sp)\n csrw mepc, t0\n lw t0, 4(sp)\n csrw mstatus, t0\n"            \
    EACH_REGISTER("lw") "addi sp, sp, 124\n mret\n")
// clang-format on

bool on_tick(void);
word *switch_tasks(word *context);

static inline void mask_interrupts(void)
{
    __asm__ volatile("csrci mstatus, 8" ::: "memory");
}

static inline void unmask_and_yield(void)
{
    __asm__ volatile("ecall\n csrsi mstatus, 8" ::: "memory");
}

KEEP word *on_trap(word *context, intptr_t cause)
{
    if (cause < 0)
        MTIMECMP += COUNTS_A_TICK;
    return cause >= 0 || on_tick() ? switch_tasks(context) : context;
}
