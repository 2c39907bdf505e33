/*
 * Cortex-M firmware that waits for SysTick in main() > middle() > interrupted().
 * PROCESS_STACK, USE_FPU and PADDING, each 0 or 1, choose the kind of exception frame.
 */
#include <stdint.h>

#define KEEP __attribute__((noipa))
#define REGISTER(address) (*(volatile uint32_t *)(address))

extern uint32_t __stack_top[];

/* QEMU's GDB server does not offer this register. */
volatile uint32_t saved_psp;
volatile uint32_t saved_exc_return;
static uint64_t task_stack[128];

/* Starts SysTick only once its own frame stands. One word pushed leaves the stack unaligned. */
__attribute__((naked, noipa)) void interrupted(volatile uint32_t *systick_control, uint32_t on)
{
#if PADDING
    __asm__("push {r4}\n.cfi_adjust_cfa_offset 4");
#endif
    __asm__("str r1, [r0]\n1: b 1b");
}

KEEP void middle(void)
{
#if USE_FPU
    static volatile float level;
    level = level + 1.0f;
#endif
    REGISTER(0xe000e014) = 10000;
    interrupted(&REGISTER(0xe000e010), 7);
    __asm__ volatile("");
}

KEEP int main(void)
{
    middle();
    return 1;
}

KEEP void in_handler(void)
{
    __asm__ volatile("");
}

void SysTick_Handler(void)
{
    uint32_t psp;
    __asm__ volatile("mrs %0, psp" : "=r"(psp));
    saved_psp = psp;
    saved_exc_return = (uint32_t)__builtin_return_address(0);
    in_handler();
    __asm__ volatile("");
}

__attribute__((noreturn)) void Reset_Handler(void)
{
    REGISTER(0xe000ed88) |= 0xf << 20; /* the FPU may be used */
    REGISTER(0xe000ed14) |= 1 << 9;    /* exception frames are aligned to 8 bytes */
    if (PROCESS_STACK)
        __asm__ volatile("msr psp, %0; msr control, %1; isb" : : "r"(task_stack + 120), "r"(2));
    main();
    for (;;) {
    }
}

__attribute__((section(".vectors"), used)) static void *const VECTORS[16] = {
    __stack_top, Reset_Handler, [15] = SysTick_Handler};
