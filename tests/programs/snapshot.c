/* Prints, as JSON, what a sampler would see of it inside `spin`: its registers in perf's order, its
 * stack and its mappings. For x86-64. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#define KEEP_FRAME __asm__ volatile("" ::: "memory")

extern void *__libc_stack_end;

static ucontext_t context;
static unsigned char stack[8192];
static size_t stack_size;

__attribute__((noipa)) static void spin(void)
{
    getcontext(&context);
    const char *sp = (const char *)context.uc_mcontext.gregs[REG_RSP];
    stack_size = (size_t)((const char *)__libc_stack_end + 64 - sp) & ~(size_t)7;
    memcpy(stack, sp, stack_size < sizeof stack ? stack_size : sizeof stack);
    KEEP_FRAME;
}

__attribute__((noipa)) static void mid(void)
{
    spin();
    KEEP_FRAME;
}

int main(void)
{
    static const int ORDER[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    mid();
    printf("{\"registers\": [");
    for (size_t i = 0; i < sizeof ORDER / sizeof *ORDER; i++)
        printf("%s%llu", i ? ", " : "", (unsigned long long)context.uc_mcontext.gregs[ORDER[i]]);
    printf("], \"stack\": \"");
    for (size_t i = 0; i < stack_size && i < sizeof stack; i++)
        printf("%02x", stack[i]);
    printf("\", \"maps\": [");
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    for (int count = 0; maps && fgets(line, sizeof line, maps); count++)
        printf("%s\"%.*s\"", count ? ", " : "", (int)strcspn(line, "\n"), line);
    printf("]}\n");
    return 0;
}
