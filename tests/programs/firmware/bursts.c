/*
 * Firmware without a kernel, for a Cortex-M3 and for RV32. In each round light_work() and
 * heavy_work() run 1 to 6 instructions, and then the core sleeps. At 32 ns for an instruction they
 * take 43.75% of a round of 10 ms. With -DCORES=2 each has a core of its own.
 *
 * With -DNEVER_IDLE the rounds follow each other at once, and light_work() reads a device, which
 * costs an emulator far more than arithmetic does.
 */
#include <stdint.h>

#define KEEP __attribute__((noipa))

#ifndef CORES
#define CORES 1
#endif
/* So many times shorter are the rounds. */
#ifndef HASTE
#define HASTE 1
#endif

enum { LOOPS_A_UNIT = 6510 / HASTE }; /* of three instructions */

static volatile uint32_t done;

#ifdef __riscv

#define DEVICE ((volatile uint32_t *)0x200bff8) /* mtime */
#define MTIMECMP ((volatile uint64_t *)0x2004000)
#define READ_IN_A_LOOP(count, from)                                    \
    __asm__ volatile("1: lw t0, 0(%1)\n addi %0, %0, -1\n bnez %0, 1b" \
                     : "+r"(count)                                     \
                     : "r"(from)                                       \
                     : "t0")

__asm__(".section .vectors, \"ax\"\n"
        ".globl _start\n"
        "_start: csrr a0, mhartid\n"
        "   la sp, stack_top\n"
        "   slli t0, a0, 10\n"
        "   sub sp, sp, t0\n"
        "   li t0, 0x80\n" /* the timer wakes the core, and does not trap */
        "   csrs mie, t0\n"
        "   call main\n"
        ".text");

static void sleep_to_next_round(int core)
{
    MTIMECMP[core] += 100000 / HASTE;
    __asm__ volatile("wfi");
}

#else

#define SYST_CSR (*(volatile uint32_t *)0xe000e010)
#define SYST_RVR (*(volatile uint32_t *)0xe000e014)
#define DEVICE (&SYST_RVR)
#define READ_IN_A_LOOP(count, from)                           \
    __asm__ volatile("1: ldr r3, [%1]\n subs %0, #1\n bne 1b" \
                     : "+l"(count)                            \
                     : "l"(from)                              \
                     : "r3", "cc")

enum { TICKS_A_ROUND = 10 / HASTE };

extern char stack_top[];
static volatile uint32_t ticks;
int main(int core);

void SysTick_Handler(void)
{
    ticks++;
}

void Reset_Handler(void)
{
    SYST_RVR = 25000 - 1;
    SYST_CSR = 7;
    main(0);
    done++;
}

__attribute__((section(".vectors"), used)) static void *const VECTORS[16] = {
    stack_top, Reset_Handler, [15] = SysTick_Handler};

static void sleep_to_next_round(int core)
{
    for (uint32_t round = ticks / TICKS_A_ROUND; ticks / TICKS_A_ROUND == round;)
        __asm__ volatile("wfi");
}

#endif

KEEP void light_work(unsigned loops, volatile uint32_t *from)
{
    READ_IN_A_LOOP(loops, from);
}

KEEP void heavy_work(unsigned loops, volatile uint32_t *from)
{
    READ_IN_A_LOOP(loops, from);
}

KEEP int main(int core)
{
    for (;;) {
#ifdef NEVER_IDLE
        light_work(LOOPS_A_UNIT, DEVICE);
        heavy_work(6 * LOOPS_A_UNIT, &done);
#else
        if (core == CORES - 1)
            light_work(LOOPS_A_UNIT, &done);
        if (core == 0)
            heavy_work(6 * LOOPS_A_UNIT, &done);
        sleep_to_next_round(core);
#endif
    }
}
