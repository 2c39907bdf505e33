/* calls STORY N: calls functions in ways that probes must get right.
 * "bystander" runs until it is killed, and prints a line if it ever finds a probe in itself. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../recording/spin.h"

#define PLAIN __attribute__((noipa))

static volatile long sink;
static jmp_buf escape;

PLAIN void tick(void)
{
    sink += syscall(SYS_getppid);
}

static FRAME void often(long count)
{
    for (long i = 0; i < count; i++)
        tick();
}

static FRAME void *seldom(void *count)
{
    for (long i = 0; i < (long)count; i++)
        tick();
    return NULL;
}

/* On x86-64 its first instruction is a push of one byte, which a breakpoint covers exactly. */
#ifdef __x86_64__
void pusher(void);
__asm__(".text; .globl pusher; .type pusher, @function; pusher: .cfi_startproc;"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16; mov %rdi, %rbx;"
        "pop %rbx; .cfi_def_cfa_offset 8; .cfi_restore %rbx; xor %eax, %eax; ret;"
        ".cfi_endproc; .size pusher, . - pusher");

/* It begins with a no-op of five bytes, as with -mnop-mcount. */
void padded(void);
__asm__(".text; .globl padded; .type padded, @function; .balign 8; padded: .cfi_startproc;"
        ".byte 0x0f, 0x1f, 0x44, 0, 0; ret; .cfi_endproc; .size padded, . - padded");
#else
PLAIN void padded(void)
{
    sink--;
}

PLAIN void pusher(void)
{
    sink++;
}
#endif

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

FRAME void stall(void)
{
    usleep(30000);
}

/* Gives how long it took. */
FRAME long handle(long number)
{
    long start_ns = now_ns();
    while (now_ns() < start_ns + 300000 + number % 10 * 50000)
        continue;
    if (number % 50 == 49)
        stall();
    return now_ns() - start_ns;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void recurse(long depth)
{
    depth ? recurse(depth - 1) : (void)usleep(2000);
}

PLAIN void nap(void)
{
    usleep(2000);
    sink++;
}

PLAIN void jump_to_own(void)
{
    nap();
}

PLAIN void jump_to_library(void)
{
    usleep(2000);
}

PLAIN void jump_through_pointer(void (*next)(void))
{
    next();
}

FRAME void leap(long number)
{
    usleep(2000);
    if (number % 2)
        longjmp(escape, 1);
}

static FRAME void ways_out(long count)
{
    for (volatile long i = 0; i < count; i++) {
        recurse(4);
        jump_to_own();
        jump_to_library();
        jump_through_pointer(nap);
        if (!setjmp(escape))
            leap(i);
    }
}

static void stand_by(void)
{
    const volatile char *code = (const char *)tick;
    char first = *code;
    puts("ready");
    for (fflush(stdout); *code == first; usleep(200))
        tick();
    puts("probed");
}

static void stop_recorder(void)
{
    kill(getppid(), SIGSTOP);
    usleep(100000);
}

/* With ticks, it overflows the recorder's buffer. Without, it lets the recorder catch up. */
PLAIN void flood(long ticks)
{
    if (ticks) {
        stop_recorder();
        often(ticks);
    } else {
        kill(getppid(), SIGCONT);
        usleep(500000);
    }
    sink++;
}

/* The first call's return and the second's entry are lost, and both come from one place. */
static void across_a_loss(long ticks)
{
    for (volatile long left = 2; left--;)
        flood(left * ticks);
}

/* The recorder, which is the parent, learns of the child only when that has ended. */
static void in_unseen_child(const char *program, const char *count, long renamings)
{
    stop_recorder();
    while (renamings--) /* each is a record, and enough of them leave no room for the fork's */
        prctl(PR_SET_NAME, "calls");
    if (fork() == 0) {
        if (program)
            execl(program, program, "ticks", count, NULL);
        often(atol(count));
        _exit(0);
    }
    wait(NULL);
    kill(getppid(), SIGCONT);
}

/* The parent's call lets the kernel optimize the probe that the child inherits. */
static void padded_in_unseen_child(long count)
{
    padded();
    stop_recorder();
    if (fork() == 0) {
        for (long i = 1; i < count; i++)
            padded();
        _exit(0);
    }
    wait(NULL);
    kill(getppid(), SIGCONT);
}

/* Each child calls from its first moment until well after the recorder has attached to it. */
static void in_children(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            for (int pause = 0; pause < 20; pause++, usleep(500))
                often(50);
            _exit(0);
        }
        wait(NULL);
    }
}

/* The child is attached by the time that it calls, and so is the parent, whose memory it shares. */
static void in_shared_memory(long count)
{
    /* NOLINTBEGIN(clang-analyzer-*fork) */
    if (vfork() == 0) {
        usleep(500000);
        often(count);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*fork) */
    wait(NULL);
}

/* The child is attached by the time that it executes the program again. */
static void in_later_program(const char *program, const char *count)
{
    if (fork() == 0) {
        usleep(500000);
        execl(program, program, "ticks", count, NULL);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? atol(argv[2]) : 0;
    if (!strcmp(argv[1], "ticks")) {
        pthread_t thread;
        pthread_create(&thread, NULL, seldom, (void *)(count / 4));
        often(count - count / 4);
        pthread_join(thread, NULL);
    } else if (!strcmp(argv[1], "late-ticks")) {
        sleep(1);
        often(count);
    } else if (!strcmp(argv[1], "ticks-after-a-line")) {
        puts("ready");
        fflush(stdout);
        getchar();
        often(count);
    } else if (!strcmp(argv[1], "requests")) {
        for (long i = 0; i < count; i++) {
            long start_ns = now_ns(), inside_ns = handle(i);
            printf("%ld %ld\n", inside_ns, now_ns() - start_ns);
        }
    } else if (!strcmp(argv[1], "pushes")) {
        for (long i = 0; i < count; i++)
            pusher();
    } else if (!strcmp(argv[1], "closes")) {
        for (long i = 0; i < count; i++)
            close(100 + i % 4 / 3);
    } else if (!strcmp(argv[1], "ways-out")) {
        ways_out(count);
    } else if (!strcmp(argv[1], "unseen-child")) {
        in_unseen_child(NULL, argv[2], 0);
    } else if (!strcmp(argv[1], "padded-child")) {
        padded_in_unseen_child(count);
    } else if (!strcmp(argv[1], "lost-child")) {
        in_unseen_child(NULL, argv[2], 100000);
    } else if (!strcmp(argv[1], "lost-hits")) {
        across_a_loss(count);
    } else if (!strcmp(argv[1], "unseen-program")) {
        in_unseen_child("/proc/self/exe", argv[2], 0);
    } else if (!strcmp(argv[1], "children")) {
        in_children(count);
    } else if (!strcmp(argv[1], "vfork")) {
        in_shared_memory(count);
    } else if (!strcmp(argv[1], "later-program")) {
        in_later_program("/proc/self/exe", argv[2]);
    } else if (!strcmp(argv[1], "bystander-in-probes")) {
        for (;; usleep(200))
            tick();
    } else {
        stand_by();
    }
    return 0;
}
