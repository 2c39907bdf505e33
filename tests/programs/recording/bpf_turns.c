/*
 * bpf_turns: code that comes and goes in the kernel. It records nothing, and is attached to
 * nothing.
 *
 * Says "ready", and then keeps busy in system calls. Each line names a BPF program, which replaces
 * the one before and is run in their place. It answers with a time of the wall clock between the
 * two.
 */
#define _GNU_SOURCE
#include <linux/bpf.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LENGTH = 400 };

static int load(const char *name)
{
    static struct bpf_insn code[LENGTH] = {{BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1}};
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345};
    code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
    static union bpf_attr attr;
    attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    attr.insn_cnt = LENGTH;
    attr.insns = (uintptr_t)code;
    attr.license = (uintptr_t) "MIT";
    strncpy(attr.prog_name, name, sizeof attr.prog_name - 1);
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
}

static void run(int program)
{
    static char packet[64];
    static union bpf_attr attr;
    attr.test.prog_fd = (uint32_t)program;
    attr.test.data_in = (uintptr_t)packet;
    attr.test.data_size_in = sizeof packet;
    attr.test.repeat = 1000;
    syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof attr);
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    char name[16];
    for (int program = -1;; run(program)) {
        if (poll(&(struct pollfd){0, POLLIN}, 1, 0) <= 0)
            continue;
        if (scanf("%15s", name) != 1)
            return 0;
        if (close(program) == 0)
            sleep(2); /* so that the next finds the same place free */
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        printf("%ld%09ld\n", (long)now.tv_sec, now.tv_nsec);
        fflush(stdout);
        if ((program = load(name)) < 0)
            return 1;
    }
}
