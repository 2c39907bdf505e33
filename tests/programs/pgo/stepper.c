/* Single-steps work() on x86-64, and prints the stack of each step: ELF addresses, outermost first.
 * With an argument it just runs work() that many times. */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

void work(void);

enum { TRAP_FLAG = 0x100, LONGEST_CALL = 7 };

static uintptr_t returns[64], last_pc;
static size_t depth;

static void on_step(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = registers[REG_RIP], top = *(uintptr_t *)registers[REG_RSP];
    if (depth && pc == returns[depth - 1] && !--depth)
        registers[REG_EFL] &= ~TRAP_FLAG;
    else if (top - last_pc - 1 < LONGEST_CALL && top != pc)
        returns[depth++] = top;
    last_pc = pc;
    for (size_t i = 0; i < depth; i++)
        printf("%lx ", returns[i] - 1 - _r_debug.r_map->l_addr);
    if (depth)
        printf("%lx\n", pc - _r_debug.r_map->l_addr);
}

int main(int argc, char **argv)
{
    for (int left = argc > 1 ? atoi(argv[1]) : 0; left; left--)
        work();
    if (argc > 1)
        return 0;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("pushf; orl %0, (%%rsp); popf; nop" ::"i"(TRAP_FLAG) : "memory", "cc");
    work();
    return 0;
}
