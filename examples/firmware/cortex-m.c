/* Start-up and SysTick for any Cortex-M. */
#include <stdint.h>

#include "board.h"

#define SYST_CSR (*(volatile uint32_t *)0xe000e010)
#define SYST_RVR (*(volatile uint32_t *)0xe000e014)
#define CPACR (*(volatile uint32_t *)0xe000ed88)

enum { CYCLES_PER_TICK = 25013, TICK_FROM_CORE_CLOCK = 7, FPU_FULL_ACCESS = 0xf << 20 };

/* From the linker script. */
extern uint32_t __bss_start[], __bss_end[], __stack_top[];

void board_start_ticks(void)
{
    SYST_RVR = CYCLES_PER_TICK - 1;
    SYST_CSR = TICK_FROM_CORE_CLOCK;
}

void SysTick_Handler(void)
{
    on_tick();
    __asm__ volatile("dsb");
}

void Fault_Handler(void)
{
    for (;;) {
    }
}

void Reset_Handler(void)
{
#ifdef __ARM_FP
    CPACR |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb; isb");
#endif
    for (volatile uint32_t *word = __bss_start; word < __bss_end; word++)
        *word = 0;
    main();
    Fault_Handler();
}

__attribute__((section(".vectors"), used)) static void *const VECTORS[16] = {
    __stack_top, Reset_Handler, Fault_Handler, Fault_Handler, [15] = SysTick_Handler};
