/* An x86 program of either width under ptrace, for tools that check the unwinder on real stacks. */
#pragma once

#include <sys/types.h>

#include "base/vector.h"
#include "unwind/walk.h"

struct tracee_code {
    struct code_region region;
    struct binary *binary; /* NULL for generated code */
};

struct tracee {
    pid_t pid;
    uint64_t stack_end; /* of the main thread */
    VECTOR(struct tracee_code) code;
};

struct stack_copy {
    struct unwind_regs regs;
    struct stack_memory stack; /* from the red zone to the stack's end */
};

/* Leaves the program stopped at its first instruction. It stops again before it exits. Its
 * standard output is dropped. */
bool tracee_start(struct tracee *tracee, char *const *command);

/* Kills the program. */
void tracee_fini(struct tracee *tracee);

/* Waits for the next stop, and gives its signal; 0 when the program is about to exit. */
int tracee_wait(struct tracee *tracee);

/* These two are for a stopped thread. The caller frees `copy->stack.bytes`. */
bool tracee_copy_stack(struct tracee *tracee, pid_t tid, struct stack_copy *copy);
struct unwind_space tracee_space(struct tracee *tracee);

/* The symbol at a run-time address that a walk has met, or "?". */
const char *tracee_name(const struct tracee *tracee, uint64_t runtime_addr);
