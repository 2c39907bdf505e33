/* arm64_cases MS: spends MS in each of the places where an arm64 stack is hard to walk. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "../recording/spin.h"

enum { TURNS = 20000 };

static double ms;

/* `late_saver` loops four times: with its return address in the link register, first plain and then
 * signed; with it on the stack; and with it loaded back but not yet authenticated. */
__asm__(".macro count_down\n"
        "   mov x1, x0\n"
        "1: subs x1, x1, 1\n"
        "   b.ne 1b\n"
        ".endm\n"
        ".text\n"
        ".type late_saver, %function\n"
        "late_saver: .cfi_startproc\n"
        "   count_down\n"
        "   paciasp\n"
        "   .cfi_negate_ra_state\n"
        "   count_down\n"
        "   stp x29, x30, [sp, -16]!\n"
        "   .cfi_def_cfa_offset 16\n"
        "   .cfi_offset x29, -16\n"
        "   .cfi_offset x30, -8\n"
        "   mov x30, 0\n"
        "   count_down\n"
        "   ldp x29, x30, [sp], 16\n"
        "   .cfi_restore x29\n"
        "   .cfi_restore x30\n"
        "   .cfi_def_cfa_offset 0\n"
        "   count_down\n"
        "   autiasp\n"
        "   .cfi_negate_ra_state\n"
        "   ret\n"
        "   .cfi_endproc\n"
        ".size late_saver, . - late_saver\n");
void late_saver(long turns);

static FRAME void leaf(void)
{
    for (volatile int i = 0; i < TURNS; i++)
        continue;
}

static FRAME void calls_leaf(void)
{
    for (double end = thread_ms() + ms; thread_ms() < end;)
        leaf();
}

static FRAME void calls_late_saver(void)
{
    for (double end = thread_ms() + ms; thread_ms() < end;)
        late_saver(TURNS);
}

static FRAME void handler(int unused)
{
    (void)unused;
    spin(ms);
}

static FRAME void interrupted(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

static FRAME void reads_clock(void)
{
    struct timespec now;
    for (double end = thread_ms() + ms; thread_ms() < end;)
        for (int i = 0; i < 1000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Where the processor does not authenticate pointers, signing one leaves it as it is. A signature
 * can be 0 by chance, so several are made. */
static int signs_pointers(void)
{
    for (long salt = 0; salt < 16; salt++) {
        register void *pointer __asm__("x17") = &ms;
        register long modifier __asm__("x16") = salt;
        __asm__("pacia1716" : "+r"(pointer) : "r"(modifier));
        if (pointer != &ms)
            return 1;
    }
    return 0;
}

FRAME int main(int argc, char **argv)
{
    ms = atof(argv[argc - 1]);
    puts(signs_pointers() ? "signed" : "plain");
    calls_leaf();
    calls_late_saver();
    interrupted();
    reads_clock();
    return 0;
}
