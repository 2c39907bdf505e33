/* Each core works for ever in a function of its own. For RISC-V, Cortex-R and Cortex-A. */
#define KEEP __attribute__((noipa))

volatile unsigned total;

KEEP void spin(unsigned steps)
{
    while (steps--)
        total++;
}

KEEP void first_work(void)
{
    for (;;)
        spin(1000);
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
/* With -DTRAPS it stays in the handler of a supervisor call. */
KEEP __attribute__((interrupt("SWI"), target("arm"))) void handler(void)
{
    spin(-1);
    total++;
}

__asm__(".section .vectors, \"ax\"\n"
        ".arm\n"
        ".globl _start\n"
        "_start: b 1f\n"
        "   nop\n"
        "   b handler\n"
        "1: ldr sp, =stack_top\n"
#ifdef TRAPS
        "   adr r0, _start\n"
        "   mcr p15, 0, r0, c12, c0, 0\n"
        "   svc 0\n"
#endif
        "   mov r0, #0\n"
        "   bl main\n"
        ".ltorg\n"
        ".text");
#endif
