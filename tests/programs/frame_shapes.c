/*
 * Passes once through frames of many shapes, to be followed one instruction at a time. It runs on
 * Linux, and on a bare Arm or RISC-V core with frame_shapes.ld.
 */
#include <stdarg.h>

#if defined(__clang__)
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

#ifndef LARGE_FRAME
#define LARGE_FRAME 1500
#endif

volatile int sink = 3;
volatile float fraction = 1.5f;

KEPT void leaf(volatile void *pointer)
{
    sink += pointer != 0;
}

KEPT void saves_registers(void)
{
    int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink;
    leaf(0);
    sink = a ^ b ^ c ^ d ^ e ^ f ^ g;
}

KEPT void large_frame(void)
{
    volatile char array[LARGE_FRAME];
    leaf(array);
    sink++;
}

KEPT void tail_call(void)
{
    leaf(0);
    saves_registers();
}

KEPT void early_exit(int leave)
{
    if (leave)
        return;
    leaf(&leave);
    sink++;
}

KEPT void variadic(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    leaf(va_arg(arguments, void *));
    va_end(arguments);
    sink++;
}

KEPT void keeps_a_float(void)
{
#if __STDC_HOSTED__ || defined(__ARM_FP)
    float kept = fraction;
    leaf(0);
    fraction = kept * fraction;
#endif
}

KEPT void over_aligned(int size)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char variable[size];
    leaf(aligned);
    leaf(variable);
    saves_registers();
    sink++;
}

KEPT void recursive(int depth)
{
    if (depth)
        recursive(depth - 1);
    sink++;
}

KEPT void shapes(void)
{
    saves_registers();
    large_frame();
    tail_call();
    early_exit(0);
    early_exit(1);
    variadic(1, &sink);
    keeps_a_float();
    over_aligned(40);
    recursive(3);
    sink++;
}

#if __STDC_HOSTED__
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

KEPT void handler(int number)
{
    leaf(&number);
    sink++;
}

#ifdef __aarch64__
/* Stands for the vDSO's trampoline, which has no rules either, and which QEMU does not offer. */
__asm__(".text\n nop\n trampoline: mov x8, #139\n svc #0\n");
void trampoline(void);

static void install_handler(void)
{
    enum { HAS_RESTORER = 0x04000000 };
    unsigned long action[] = {(unsigned long)handler, HAS_RESTORER, (unsigned long)trampoline, 0};
    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8);
}
#else
static void install_handler(void)
{
    signal(SIGUSR1, handler);
}
#endif

KEPT void *thread(void *argument)
{
    return argument;
}

KEPT void uses_the_system(void)
{
    static const char *volatile text = "text";
    struct timespec now;
    install_handler();
    raise(SIGUSR1);
    sink = strlen(text) + strlen(text);
    clock_gettime(CLOCK_MONOTONIC, &now);
#ifdef __x86_64__
    pthread_t other;
    pthread_create(&other, NULL, thread, NULL);
    pthread_join(other, NULL);
    if (vfork() == 0)
        _exit(0);
    wait(NULL);
#endif
}

#elif defined(__ARM_ARCH_ISA_ARM)
__asm__(".section .vectors, \"ax\"\n"
        ".arm\n"
        ".globl _start\n"
        "_start: ldr sp, =stack_top\n"
        "   bl main\n"
        "1: b 1b\n"
        ".ltorg\n"
        ".text\n");

KEPT __attribute__((target("arm"))) void in_arm_state(void)
{
    saves_registers();
    sink++;
}

KEPT __attribute__((target("thumb"))) void uses_the_system(void)
{
    in_arm_state();
    sink++;
}

#elif defined(__arm__)
extern char stack_top[];
int main(void);

void Reset_Handler(void)
{
#ifdef __ARM_FP
    *(volatile unsigned *)0xe000ed88 = 0xf << 20; /* turns the FPU on */
    __asm__ volatile("isb");
#endif
    main();
    for (;;)
        continue;
}

KEPT void handler(void)
{
    saves_registers();
    sink++;
}

__attribute__((section(".vectors"), used)) void *const VECTORS[] = {stack_top,
                                                                    Reset_Handler, [11] = handler};

KEPT void trap_in_a_leaf(void)
{
    __asm__ volatile("svc 0" ::: "memory");
}

/* The processor pads its frame if the stack pointer is not a multiple of eight. */
KEPT void trap_at_an_odd_depth(void)
{
    __asm__ volatile("svc 0" ::: "memory", "r4");
}

KEPT void uses_the_system(void)
{
    trap_in_a_leaf();
    trap_at_an_odd_depth();
    sink++;
}

#else
#define STORE "   s" WIDTH
#define LOAD "   l" WIDTH
#if __riscv_xlen == 64
#define WIDTH "d"
#else
#define WIDTH "w"
#endif
__asm__(".section .vectors, \"ax\"\n"
        ".globl _start\n"
        "_start: la sp, stack_top\n"
        "   call main\n"
        "1: j 1b\n"
        ".text\n"
        ".align 2\n"
        ".type bare_handler, @function\n"
        "bare_handler: addi sp, sp, -16\n" STORE " ra, 8(sp)\n"
        "   call acknowledge\n" LOAD " ra, 8(sp)\n"
        "   addi sp, sp, 16\n"
        "   mret\n"
        ".size bare_handler, . - bare_handler\n");
void bare_handler(void);

#define SOFTWARE_INTERRUPT (*(volatile unsigned *)0x2000000)

KEPT void acknowledge(void)
{
    SOFTWARE_INTERRUPT = 0;
}

__attribute__((interrupt("machine"), aligned(4))) void handler(void)
{
    acknowledge();
    sink++;
}

KEPT void trap_in_a_leaf(void (*vector)(void))
{
    SOFTWARE_INTERRUPT = 1;
    __asm__ volatile("csrw mtvec, %0; csrsi mie, 8; csrsi mstatus, 8; nop; csrci mstatus, 8"
                     :
                     : "r"(vector)
                     : "memory", "a5", "a4");
}

KEPT void uses_the_system(void)
{
    trap_in_a_leaf(handler);
    trap_in_a_leaf(bare_handler);
    sink++;
}
#endif

KEPT void finished(void)
{
    sink++;
}

int main(void)
{
    volatile char variable[(sink & 15) + 1]; /* so that this frame is found by its frame pointer */
    leaf(variable);
    over_aligned(24);
    shapes();
    uses_the_system();
    finished();
    return 0;
}
