/* Three million unwind rows: a third of them in one function that runs, the rest in idle ones. */
#include "spin.h"

__asm__(".macro function name, pairs\n"
        ".type \\name, @function\n"
        "\\name: .cfi_startproc\n"
        ".rept \\pairs\n"
        "   push %rax\n"
        "   .cfi_adjust_cfa_offset 8\n"
        "   pop %rax\n"
        "   .cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        "   ret\n"
        "   .cfi_endproc\n"
        ".size \\name, . - \\name\n"
        ".endm\n"
        ".macro idle\n"
        "   function idle\\@, 100\n"
        ".endm\n"
        ".text\n"
        "function long_function, 500000\n"
        ".rept 10000\n"
        "   idle\n"
        ".endr\n");
void long_function(void);

KEPT void mid(void)
{
    while (has_time_left())
        for (int i = 0; i < 10; i++)
            long_function();
}

int main(void)
{
    mid();
    sink++;
    return 0;
}
