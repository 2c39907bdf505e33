/*
 * compare_unwinders COPIES COMMAND...
 * Copies a running program's stack up to COPIES times, and gives each copy to Cairn's unwinder and
 * to libdw's. Prints, as JSON, how they agree and the time that a frame takes.
 */
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>

#include "base/limits.h"
#include "os/clock.h"
#include "support/tracee.h"

enum { GAP_US = 500, GENERAL_REGISTERS = 16, TIMED_NS = 100 * NS_PER_MS };

struct comparison {
    struct tracee tracee;
    VECTOR(struct stack_copy) copies;
    struct unwinder *unwinder;
    Dwfl *dwfl;
    const struct stack_copy *copy; /* that libdw is working on */
    size_t frame_count;
    uint64_t frames[LIMIT_FRAMES];
};

static bool take_copies(struct comparison *run, size_t wanted)
{
    struct tracee *tracee = &run->tracee;
    for (long passed = 0; run->copies.count < wanted;) {
        if (ptrace(PTRACE_CONT, tracee->pid, NULL, passed))
            return false;
        usleep(GAP_US);
        tgkill(tracee->pid, tracee->pid, SIGSTOP);
        int stop = tracee_wait(tracee);
        if (!stop)
            break;
        passed = stop == SIGSTOP ? 0 : stop;
        struct stack_copy copy;
        if (tracee_copy_stack(tracee, &copy) && !vector_push(&run->copies, copy))
            return false;
    }
    return run->copies.count > 0;
}

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread_context)
{
    struct comparison *run = context;
    (void)dwfl;
    if (*thread_context)
        return 0;
    *thread_context = run;
    return run->tracee.pid;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    const struct comparison *run = context;
    (void)dwfl;
    return stack_memory_read(&run->copy->stack, address, sizeof *word, word);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct unwind_regs *regs = &((struct comparison *)context)->copy->regs;
    return dwfl_thread_state_registers(thread, 0, GENERAL_REGISTERS, regs->values) &&
           dwfl_thread_state_registers(thread, GENERAL_REGISTERS, 1, &regs->values[UNWIND_PC]);
}

static bool attach_libdw(struct comparison *run)
{
    static const Dwfl_Callbacks FILES = {.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = dwfl_build_id_find_debuginfo};
    static const Dwfl_Thread_Callbacks THREADS = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    run->dwfl = dwfl_begin(&FILES);
    return run->dwfl && dwfl_linux_proc_report(run->dwfl, run->tracee.pid) == 0 &&
           dwfl_report_end(run->dwfl, NULL, NULL) == 0 &&
           dwfl_attach_state(run->dwfl, NULL, run->tracee.pid, &THREADS, run);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct comparison *run = context;
    if (run->frame_count == LIMIT_FRAMES ||
        !dwfl_frame_pc(frame, &run->frames[run->frame_count], NULL))
        return DWARF_CB_ABORT;
    run->frame_count++;
    return DWARF_CB_OK;
}

static size_t walk_with_libdw(struct comparison *run, const struct stack_copy *copy)
{
    run->copy = copy;
    run->frame_count = 0;
    dwfl_getthread_frames(run->dwfl, run->tracee.pid, add_frame, run);
    return run->frame_count;
}

static const struct unwind_frames *frames_of(struct comparison *run, const struct stack_copy *copy)
{
    struct unwind_space space = tracee_space(&run->tracee);
    return unwind_stack(run->unwinder, &copy->regs, &copy->stack, &space);
}

static size_t walk_with_cairn(struct comparison *run, const struct stack_copy *copy)
{
    return frames_of(run, copy)->count;
}

static bool frames_agree(const struct comparison *run, const struct unwind_frames *frames)
{
    bool agree = frames->count == run->frame_count;
    for (size_t i = 0; agree && i < frames->count; i++)
        agree = frames->items[i].runtime_addr == run->frames[i];
    if (!agree)
        fprintf(stderr, "in %s: %zu frames, and %zu by libdw\n",
                tracee_name(&run->tracee, run->frames[0]), frames->count, run->frame_count);
    return agree;
}

/* libdw reports success wherever it loses its way, so it has finished when it ends in the entry
 * code. Where no rule exists the two guess differently. */
static void print_agreement(struct comparison *run)
{
    size_t complete = 0, compared = 0, equal = 0;
    for (size_t i = 0; i < run->copies.count; i++) {
        const struct unwind_frames *frames = frames_of(run, &run->copies.items[i]);
        size_t count = walk_with_libdw(run, &run->copies.items[i]);
        complete += frames->end == WALK_COMPLETE;
        if (frames->end != WALK_COMPLETE || frames->guessed || count == 0 ||
            run->frames[count - 1] != frames->items[frames->count - 1].runtime_addr)
            continue;
        compared++;
        equal += frames_agree(run, frames);
    }
    struct unwind_counters counters = unwinder_counters(run->unwinder);
    printf("\"copies\": %zu, \"complete\": %zu, \"compared\": %zu, \"equal\": %zu, ",
           run->copies.count, complete, compared, equal);
    printf("\"frames\": %" PRIu64 ", \"full_steps\": %" PRIu64 ", \"hits\": %" PRIu64
           ", \"misses\": %" PRIu64 ", ",
           counters.frames, counters.full_steps, counters.frames - counters.rule_misses,
           counters.rule_misses);
}

typedef size_t walker(struct comparison *run, const struct stack_copy *copy);

static double ns_a_stored_frame(struct comparison *run, walker *walk)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0;
    size_t frames = 0;
    for (; spent_ns < TIMED_NS; spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns)
        for (size_t i = 0; i < run->copies.count; i++)
            frames += walk(run, &run->copies.items[i]);
    return share_of(spent_ns, frames);
}

/* Each copy is first moved to one buffer, as if it had just been made. Only the wall clock is quick
 * enough to leave the move out, so this needs a quiet machine. */
static double ns_a_fresh_frame(struct comparison *run, walker *walk)
{
    AUTO_FREE uint8_t *buffer = malloc(LIMIT_STACK_BYTES);
    int64_t spent_ns = 0;
    size_t frames = 0;
    for (int64_t end_ns = clock_monotonic_ns() + TIMED_NS;
         buffer && clock_monotonic_ns() < end_ns;) {
        for (size_t i = 0; i < run->copies.count; i++) {
            struct stack_copy copy = run->copies.items[i];
            copy.stack.bytes = memcpy(buffer, copy.stack.bytes, copy.stack.size);
            int64_t start_ns = clock_monotonic_ns();
            frames += walk(run, &copy);
            spent_ns += clock_monotonic_ns() - start_ns;
        }
    }
    return share_of(spent_ns, frames);
}

static void print_times(struct comparison *run, const char *name, walker *walk)
{
    printf("\"%s\": {\"stored_ns\": %.2f, ", name, ns_a_stored_frame(run, walk));
    printf("\"fresh_ns\": %.2f}", ns_a_fresh_frame(run, walk));
}

static void comparison_fini(struct comparison *run)
{
    dwfl_end(run->dwfl);
    tracee_fini(&run->tracee);
    for (size_t i = 0; i < run->copies.count; i++)
        free((void *)run->copies.items[i].stack.bytes);
    vector_fini(&run->copies);
    unwinder_free(run->unwinder);
}

int main(int count, char **arguments)
{
    SCOPED(comparison) run = {.unwinder = unwinder_new(NULL)};
    if (count < 3 || !run.unwinder || !tracee_start(&run.tracee, arguments + 2) ||
        !take_copies(&run, strtoul(arguments[1], NULL, 10)) || !attach_libdw(&run)) {
        perror("compare_unwinders");
        return 1;
    }
    printf("{");
    print_agreement(&run); /* which warms both */
    print_times(&run, "cairn", walk_with_cairn);
    printf(", ");
    print_times(&run, "libdw", walk_with_libdw);
    printf("}\n");
    return 0;
}
