/* Spends its time where stacks are hard to walk. The argument names the case. For x86-64. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

/* `neighbour` has a rule that would find a plausible caller for the code after it. */
__asm__(".text\n"
        ".type neighbour, @function\n"
        "neighbour: .cfi_startproc\n"
        "   ret\n"
        "   .cfi_endproc\n"
        ".size neighbour, . - neighbour\n"
        ".type bare, @function\n"
        "bare: lea neighbour+1(%rip), %rax\n"
        "   push %rax\n"
        "1: dec %rdi\n"
        "   jnz 1b\n"
        "   pop %rax\n"
        "   ret\n"
        ".size bare, . - bare\n"

        ".type before_trap, @function\n"
        "before_trap: .cfi_startproc\n"
        "   .cfi_def_cfa_offset 4096\n"
        "   nop\n"
        "   .cfi_endproc\n"
        ".size before_trap, . - before_trap\n"
        ".type traps_at_once, @function\n"
        "traps_at_once: .cfi_startproc\n"
        "   ud2\n"
        "   .cfi_endproc\n"
        ".size traps_at_once, . - traps_at_once\n"

        ".type ends_in_a_call, @function\n"
        "ends_in_a_call: .cfi_startproc\n"
        "   push %rax\n"
        "   .cfi_adjust_cfa_offset 8\n"
        "   call spin_and_exit\n"
        "   .cfi_endproc\n"
        ".size ends_in_a_call, . - ends_in_a_call\n"
        ".type next_function, @function\n"
        "next_function: .cfi_startproc\n"
        "   ret\n"
        "   .cfi_endproc\n"
        ".size next_function, . - next_function\n");
void bare(long count), traps_at_once(void), ends_in_a_call(void);

KEPT void spin_and_exit(int unused)
{
    (void)unused;
    spin();
    _exit(0);
}

KEPT void assembly(void)
{
    while (has_time_left())
        bare(1000000);
}

KEPT void in_handler(void)
{
    signal(SIGILL, spin_and_exit);
    traps_at_once();
    sink++;
}

KEPT void on_another_stack(void)
{
    enum { BYTES = 64 * 1024 };
    char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaltstack(&(stack_t){memory, 0, BYTES}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_handler = spin_and_exit, .sa_flags = SA_ONSTACK}, 0);
    traps_at_once();
    sink++;
}

KEPT void no_return(void)
{
    ends_in_a_call();
    sink++;
}

KEPT void touch(volatile char *a, volatile char *b)
{
    *a = *b = 1;
}

KEPT void aligned(int size)
{
    volatile char fixed[64] __attribute__((aligned(64))), variable[size];
    touch(fixed, variable);
}

KEPT void pushes(void)
{
    __asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
}

KEPT void short_calls(int size)
{
    volatile char variable[size]; /* so that this frame is found by its frame pointer */
    while (has_time_left()) {
        for (int i = 0; i < 100000; i++) {
            aligned(size);
            pushes();
        }
    }
    touch(variable, variable);
}

KEPT void prologues(void)
{
    short_calls(40);
    sink++;
}

KEPT void vforks(void)
{
    while (has_time_left()) {
        if (vfork() == 0)
            _exit(0);
        wait(NULL);
    }
}

/* Few samples fall on one jump, so this points strlen's stub at itself until a timer ends it. */
KEPT void stubs(void)
{
    static const char *volatile text = "";
    char *stub;
    int distance;
    __asm__("lea strlen@plt(%%rip), %0" : "=r"(stub));
    char *jump = memmem(stub, 16, "\xff\x25", 2);
    memcpy(&distance, jump + 2, sizeof distance);
    signal(SIGPROF, spin_and_exit);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = SPIN_MS * 1000}, NULL);
    *(char *volatile *)(jump + 6 + distance) = stub;
    sink += strlen(text);
}

KEPT void clocks(void)
{
    struct timespec now;
    while (has_time_left())
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void fiber_main(void)
{
    spin();
    sink++;
}

KEPT void fiber(void)
{
    static ucontext_t outside, inside;
    static char buffer[32 * 1024];
    memset(buffer, 0xaa, sizeof buffer);
    getcontext(&inside);
    inside.uc_stack = (stack_t){buffer, 0, sizeof buffer};
    inside.uc_link = &outside;
    makecontext(&inside, fiber_main, 0);
    swapcontext(&outside, &inside);
}

KEPT void generated(void)
{
    /* push %rbp; mov %rsp,%rbp; sub $32,%rsp; call *%rdi; leave; ret */
    static const char CODE[] = "\x55\x48\x89\xe5\x48\x83\xec\x20\xff\xd7\xc9\xc3";
    void *memory = mmap(NULL, sizeof CODE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(memory, CODE, sizeof CODE);
    mprotect(memory, sizeof CODE, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))memory)(spin);
    sink++;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } CASES[] = {
        {"assembly", assembly},
        {"in_handler", in_handler},
        {"on_another_stack", on_another_stack},
        {"no_return", no_return},
        {"prologues", prologues},
        {"vforks", vforks},
        {"stubs", stubs},
        {"clocks", clocks},
        {"fiber", fiber},
        {"generated", generated},
    };
    for (size_t i = 0; count > 1 && i < sizeof CASES / sizeof CASES[0]; i++)
        if (strcmp(arguments[1], CASES[i].name) == 0)
            CASES[i].run();
    return 0;
}
