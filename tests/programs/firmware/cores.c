/* Each core works for ever in a function of its own. For RISC-V, Cortex-R and Cortex-A. */
#define KEEP __attribute__((noipa))

volatile unsigned total;

KEEP void spin(unsigned steps)
{
    while (steps--)
        total++;
}

/* Keeps several registers over its calls, and has work to do beside saving and restoring them. */
KEEP unsigned juggle(unsigned a, unsigned b, unsigned c)
{
    unsigned before = total;
    spin(1);
    total += a;
    spin(1);
    return (total ^ a * b) + c * before > 2;
}

KEEP void first_work(void)
{
    for (;;) {
#if defined TRAPS
        __asm__ volatile("svc 0" ::: "lr", "memory");
#elif defined JUGGLES
        total = juggle(total, total, total);
#else
        spin(1000);
#endif
    }
}

KEEP void second_work(void)
{
    for (;;)
        spin(1000);
}

int main(int core)
{
    (core ? second_work : first_work)();
    return 1;
}

#ifdef __riscv
__asm__(".section .vectors, \"ax\"\n"
        ".globl _start\n"
        "_start: csrr a0, mhartid\n"
        "   la sp, stack_top\n"
        "   slli t0, a0, 10\n"
        "   sub sp, sp, t0\n"
        "   call main\n"
        ".text");
#else
/* With -DTRAPS=STEPS the work is done in the handler of a supervisor call. */
#ifdef TRAPS
KEEP __attribute__((interrupt("SWI"), target("arm"))) void handler(void)
{
    spin(TRAPS);
    total++;
}
#endif

__asm__(".section .vectors, \"ax\"\n"
        ".arm\n"
        ".globl _start\n"
        "_start: b 1f\n"
        "   nop\n"
#ifdef TRAPS
        "   b handler\n"
#endif
        "1: ldr sp, =stack_top - 1024\n"
        "   adr r0, _start\n"
        "   mcr p15, 0, r0, c12, c0, 0\n"
        "   cps #0x1f\n"
        "   ldr sp, =stack_top\n"
        "   mov r0, #0\n"
        "   bl main\n"
        ".ltorg\n"
        ".text");
#endif
