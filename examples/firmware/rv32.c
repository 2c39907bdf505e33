/* Start-up and the machine timer for QEMU's RV32 board "virt". */
#include <stdint.h>

#include "board.h"

#define MTIME (*(volatile uint64_t *)0x200bff8)
#define MTIMECMP (*(volatile uint64_t *)0x2004000)

enum { COUNTS_PER_TICK = 10007, TIMER_INTERRUPT = 1 << 7, INTERRUPTS_ON = 1 << 3 };

/* From the linker script. */
extern uint32_t __bss_start[], __bss_end[];

__attribute__((interrupt("machine"), aligned(4))) void trap_handler(void)
{
    MTIMECMP = MTIME + COUNTS_PER_TICK;
    on_tick();
}

void board_start_ticks(void)
{
    MTIMECMP = MTIME + COUNTS_PER_TICK;
    __asm__ volatile("csrw mtvec, %0" : : "r"(trap_handler));
    __asm__ volatile("csrs mie, %0" : : "r"(TIMER_INTERRUPT));
    __asm__ volatile("csrs mstatus, %0" : : "r"(INTERRUPTS_ON));
}

void clear_bss(void)
{
    for (volatile uint32_t *word = __bss_start; word < __bss_end; word++)
        *word = 0;
}

__attribute__((naked, section(".vectors"))) void _start(void)
{
    __asm__("la sp, __stack_top\n"
            "call clear_bss\n"
            "call main\n"
            "1: j 1b");
}
