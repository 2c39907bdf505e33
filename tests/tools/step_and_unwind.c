/*
 * step_and_unwind COMMAND...
 * Runs a program one instruction at a time, from its loader's first. The truth is a list of the
 * calls and signals that were seen and have not yet returned. For each instruction it prints
 * "VERDICT FUNCTION ADDRESS", where the verdict is "right", "guessed" (and right), "misguessed",
 * "unfinished" (and right so far) or "wrong".
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>

#include "base/numbers.h"
#include "support/c/tracee.h"

enum { LONGEST_INSTRUCTION_BYTES = 15 };

struct place {
    uint64_t pc, sp;
};

struct stepper {
    struct tracee tracee;
    struct unwinder *unwinder;
    struct place previous;
    VECTOR(struct place) returns; /* outermost first */
};

static bool track(struct stepper *stepper, const struct stack_copy *copy, bool signalled)
{
    struct place before = stepper->previous;
    struct place now = {unwind_regs_pc(&copy->regs), unwind_regs_sp(&copy->regs)};
    unsigned word_size = arch_pointer_size(copy->regs.arch);
    struct place pushed = {.sp = now.sp + word_size};
    stepper->previous = now;
    if (!stack_memory_read(&copy->stack, now.sp, word_size, &pushed.pc))
        return false;
    if (signalled)
        return vector_push(&stepper->returns, before) && vector_push(&stepper->returns, pushed);
    if (pushed.sp == before.sp && pushed.pc - before.pc - 1 < LONGEST_INSTRUCTION_BYTES &&
        now.pc - before.pc > pushed.pc - before.pc)
        return vector_push(&stepper->returns, pushed);
    size_t count = stepper->returns.count;
    if (count && stepper->returns.items[count - 1].pc == now.pc &&
        stepper->returns.items[count - 1].sp == now.sp)
        stepper->returns.count--;
    return true;
}

static const char *verdict_on(struct stepper *stepper, const struct stack_copy *copy)
{
    struct unwind_space space = tracee_space(&stepper->tracee);
    const struct unwind_frames *frames =
        unwind_stack(stepper->unwinder, &copy->regs, &copy->stack, &space);
    size_t depth = stepper->returns.count;
    bool agrees = frames->count <= depth + 1;
    for (size_t i = 1; agrees && i < frames->count; i++)
        agrees = frames->items[i].runtime_addr == stepper->returns.items[depth - i].pc;
    if (agrees && frames->end != WALK_COMPLETE)
        return "unfinished";
    if (agrees && frames->count == depth + 1)
        return frames->guessed ? "guessed" : "right";
    return frames->guessed ? "misguessed" : "wrong";
}

/* As perf copies it. */
static struct stack_copy without_red_zone(struct stack_copy copy)
{
    copy.stack.start += UNWIND_RED_ZONE_BYTES;
    copy.stack.bytes += UNWIND_RED_ZONE_BYTES;
    copy.stack.size -= UNWIND_RED_ZONE_BYTES;
    return copy;
}

static bool check(struct stepper *stepper, bool signalled)
{
    struct stack_copy copy;
    if (!tracee_copy_stack(&stepper->tracee, stepper->tracee.pid, &copy))
        return false;
    AUTO_FREE const uint8_t *bytes = copy.stack.bytes;
    if (!track(stepper, &copy, signalled))
        return false;
    const struct stack_copy copies[] = {copy, without_red_zone(copy)};
    uint64_t pc = stepper->previous.pc;
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        const char *verdict = verdict_on(stepper, &copies[i]);
        printf("%s %s %" PRIx64 "\n", verdict, tracee_name(&stepper->tracee, pc), pc);
    }
    return true;
}

/* Only SIGUSR1 is passed on, and the program must have a handler for it. */
static bool step_to_the_end(struct stepper *stepper)
{
    long passed = 0;
    for (int stop = SIGTRAP; stop; stop = tracee_wait(&stepper->tracee)) {
        if (!check(stepper, passed))
            return false;
        passed = stop == SIGUSR1 ? stop : 0;
        if (ptrace(PTRACE_SINGLESTEP, stepper->tracee.pid, NULL, passed))
            return false;
    }
    return true;
}

int main(int count, char **arguments)
{
    AUTO(unwinder) *unwinder = unwinder_new(NULL);
    struct stepper stepper = {.unwinder = unwinder};
    bool done = count > 1 && unwinder && tracee_start(&stepper.tracee, arguments + 1) &&
                step_to_the_end(&stepper);
    if (!done)
        perror("step_and_unwind");
    tracee_fini(&stepper.tracee);
    vector_fini(&stepper.returns);
    return !done;
}
