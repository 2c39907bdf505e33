/*
 * compare_unwinders [-p PEER.so]... COPIES COMMAND...
 * Copies the stacks of a running program's threads, in turn, up to COPIES times. Gives each copy to
 * Cairn's unwinder, to libdw's and to each PEER (see support/c/peer_unwinder.h). Prints, as JSON,
 * how they agree and the time that a frame takes.
 */
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/limits.h"
#include "elf/binary.h"
#include "os/clock.h"
#include "support/c/peer_unwinder.h"
#include "support/c/tracee.h"

enum {
    GAP_US = 500,
    GENERAL_REGISTERS = 16,
    FEW_COPIES = 64,
    ROUNDS = 3,
    TIMED_NS = 20 * NS_PER_MS
};

struct comparison;

struct contestant {
    const char *name;
    /* Gives the number of frames. All but Cairn leave them in the comparison. */
    size_t (*walk)(struct comparison *run, const struct contestant *self,
                   const struct stack_copy *copy);
    __typeof__(peer_walk) *peer_walk;
    void *peer;
    size_t compared, equal;
    double stored_ns, fresh_ns, repeated_ns;
};

struct comparison {
    struct tracee tracee;
    VECTOR(pid_t) threads;
    VECTOR(struct stack_copy) copies;
    VECTOR(struct stack_copy) agreed; /* those of `copies` that all walk alike */
    VECTOR(struct peer_module) modules;
    VECTOR(struct contestant) contestants; /* Cairn is the first */
    struct unwinder *unwinder;
    Dwfl *dwfl;
    const struct stack_copy *copy; /* that libdw is working on */
    size_t frame_count;
    uint64_t frames[LIMIT_FRAMES];
};

/* Lets one thread run for a moment, while the others stay stopped. False if it is about to exit. */
static bool run_briefly(struct comparison *run, pid_t tid)
{
    bool is_stopping = false;
    for (long passed = 0; ptrace(PTRACE_CONT, tid, NULL, passed) == 0;) {
        int status;
        usleep(GAP_US);
        if (waitpid(tid, &status, __WALL | WNOHANG) != tid) {
            is_stopping = is_stopping || tgkill(run->tracee.pid, tid, SIGSTOP) == 0;
            if (waitpid(tid, &status, __WALL) != tid)
                return false;
        }
        int event = status >> 16;
        unsigned long child;
        if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT)
            return false;
        if (WSTOPSIG(status) == SIGSTOP)
            return true;
        passed = event ? 0 : WSTOPSIG(status);
        if (event == PTRACE_EVENT_CLONE &&
            (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &child) || waitpid(child, NULL, __WALL) < 0 ||
             !vector_push(&run->threads, child)))
            return false;
    }
    return false;
}

static bool take_copies(struct comparison *run, size_t wanted)
{
    struct tracee *tracee = &run->tracee;
    if (!vector_push(&run->threads, tracee->pid) ||
        ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL,
               PTRACE_O_EXITKILL | PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE))
        return false;
    for (size_t turn = 0; run->copies.count < wanted; turn = (turn + 1) % run->threads.count) {
        struct stack_copy copy;
        if (!run_briefly(run, run->threads.items[turn]))
            break;
        if (tracee_copy_stack(tracee, run->threads.items[turn], &copy) &&
            !vector_push(&run->copies, copy))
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

static size_t walk_with_libdw(struct comparison *run, const struct contestant *self,
                              const struct stack_copy *copy)
{
    (void)self;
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

static size_t walk_with_cairn(struct comparison *run, const struct contestant *self,
                              const struct stack_copy *copy)
{
    (void)self;
    return frames_of(run, copy)->count;
}

static size_t walk_with_peer(struct comparison *run, const struct contestant *self,
                             const struct stack_copy *copy)
{
    const struct peer_stack stack = {copy->regs.values, copy->regs.values[UNWIND_PC],
                                     copy->stack.start, copy->stack.bytes, copy->stack.size};
    return self->peer_walk(self->peer, &stack, run->frames, LIMIT_FRAMES);
}

static struct peer_section section_of(struct binary *binary, const char *name)
{
    struct binary_bytes section = binary_section(binary, name);
    return (struct peer_section){section.bytes, section.size, section.address};
}

/* Those that Cairn's walks have met. */
static bool list_modules(struct comparison *run)
{
    for (size_t i = 0; i < run->tracee.code.count; i++) {
        struct tracee_code code = run->tracee.code.items[i];
        if (code.binary && !vector_push(&run->modules, (struct peer_module){
                                                           code.region.start, code.region.end,
                                                           code.region.load_bias,
                                                           section_of(code.binary, ".eh_frame_hdr"),
                                                           section_of(code.binary, ".eh_frame")}))
            return false;
    }
    return true;
}

static bool load_peer(struct comparison *run, struct contestant *peer)
{
    void *library = dlopen(peer->name, RTLD_NOW | RTLD_DEEPBIND);
    __typeof__(peer_new) *make = library ? dlsym(library, "peer_new") : NULL;
    if (!make || !(peer->peer_walk = dlsym(library, "peer_walk"))) {
        fprintf(stderr, "%s\n", dlerror());
        return false;
    }
    return (peer->peer = make(run->modules.items, run->modules.count));
}

/* The first pass, with empty caches. */
static void print_cold_walks(struct comparison *run)
{
    size_t complete = 0;
    for (size_t i = 0; i < run->copies.count; i++)
        complete += frames_of(run, &run->copies.items[i])->end == WALK_COMPLETE;
    struct unwind_counters counters = unwinder_counters(run->unwinder);
    printf("\"threads\": %zu, \"copies\": %zu, \"complete\": %zu, ", run->threads.count,
           run->copies.count, complete);
    printf("\"frames\": %" PRIu64 ", \"full_steps\": %" PRIu64 ", \"misses\": %" PRIu64 ", ",
           counters.frames, counters.full_steps, counters.rule_misses);
}

/* Peers report success wherever they lose their way, so one has finished when it ends in the entry
 * code. */
static bool agrees(struct comparison *run, struct contestant *other, const struct stack_copy *copy,
                   const struct unwind_frames *frames)
{
    size_t count = other->walk(run, other, copy);
    if (count == 0 || run->frames[count - 1] != frames->items[frames->count - 1].runtime_addr)
        return false;
    bool equal = frames->count == count;
    for (size_t i = 0; equal && i < count; i++)
        equal = frames->items[i].runtime_addr == run->frames[i];
    if (!equal)
        fprintf(stderr, "in %s: %zu frames, and %zu by %s\n",
                tracee_name(&run->tracee, run->frames[0]), frames->count, count, other->name);
    other->compared++;
    other->equal += equal;
    return equal;
}

/* It warms all of them too. Where no rule exists, they guess differently. */
static bool compare_frames(struct comparison *run)
{
    for (size_t i = 0; i < run->copies.count; i++) {
        const struct stack_copy *copy = &run->copies.items[i];
        const struct unwind_frames *frames = frames_of(run, copy);
        if (frames->end != WALK_COMPLETE || frames->guessed)
            continue;
        bool all_agree = true;
        for (size_t other = 1; other < run->contestants.count; other++)
            all_agree &= agrees(run, &run->contestants.items[other], copy, frames);
        if (all_agree && !vector_push(&run->agreed, *copy))
            return false;
    }
    return true;
}

/* Of the last `count` copies. */
static double ns_a_stored_frame(struct comparison *run, const struct contestant *who, size_t count)
{
    size_t first = run->agreed.count - MIN(count, run->agreed.count);
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0;
    size_t frames = 0;
    for (; spent_ns < TIMED_NS; spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns)
        for (size_t done = 0; done < run->agreed.count; done += run->agreed.count - first)
            for (size_t i = first; i < run->agreed.count; i++)
                frames += who->walk(run, who, &run->agreed.items[i]);
    return share_of(spent_ns, frames);
}

/* Each copy is first moved to one buffer, as if it had just been made. Only the wall clock is quick
 * enough to leave the move out, so this needs a quiet machine. */
static double ns_a_fresh_frame(struct comparison *run, const struct contestant *who)
{
    AUTO_FREE uint8_t *buffer = malloc(LIMIT_STACK_BYTES);
    int64_t spent_ns = 0;
    size_t frames = 0;
    for (int64_t end_ns = clock_monotonic_ns() + TIMED_NS;
         buffer && clock_monotonic_ns() < end_ns;) {
        for (size_t i = 0; i < run->agreed.count; i++) {
            struct stack_copy copy = run->agreed.items[i];
            copy.stack.bytes = memcpy(buffer, copy.stack.bytes, copy.stack.size);
            int64_t start_ns = clock_monotonic_ns();
            frames += who->walk(run, who, &copy);
            spent_ns += clock_monotonic_ns() - start_ns;
        }
    }
    return share_of(spent_ns, frames);
}

static void keep_least(double *least, double value)
{
    *least = *least ? MIN(*least, value) : value;
}

/* They take turns, so that drift falls on all alike, and each keeps its best round. */
static void print_times(struct comparison *run)
{
    size_t count = run->contestants.count;
    for (size_t turn = 0; turn < ROUNDS * count; turn++) {
        struct contestant *who = &run->contestants.items[turn % count];
        keep_least(&who->stored_ns, ns_a_stored_frame(run, who, SIZE_MAX));
        keep_least(&who->fresh_ns, ns_a_fresh_frame(run, who));
        keep_least(&who->repeated_ns, ns_a_stored_frame(run, who, FEW_COPIES));
    }
    printf("\"timed\": %zu, \"unwinders\": [", run->agreed.count);
    for (size_t i = 0; i < count; i++) {
        const struct contestant *who = &run->contestants.items[i];
        printf("%s{\"compared\": %zu, \"equal\": %zu, \"stored_ns\": %.2f, \"fresh_ns\": %.2f, "
               "\"repeated_ns\": %.2f}",
               i ? ", " : "", who->compared, who->equal, who->stored_ns, who->fresh_ns,
               who->repeated_ns);
    }
    printf("]");
}

static bool compare(struct comparison *run)
{
    printf("{");
    print_cold_walks(run);
    if (!attach_libdw(run) || !list_modules(run))
        return false;
    for (size_t i = 0; i < run->contestants.count; i++)
        if (run->contestants.items[i].walk == walk_with_peer &&
            !load_peer(run, &run->contestants.items[i]))
            return false;
    if (!compare_frames(run))
        return false;
    print_times(run);
    printf("}\n");
    return true;
}

static void comparison_fini(struct comparison *run)
{
    dwfl_end(run->dwfl);
    tracee_fini(&run->tracee);
    for (size_t i = 0; i < run->copies.count; i++)
        free((void *)run->copies.items[i].stack.bytes);
    vector_fini(&run->threads);
    vector_fini(&run->copies);
    vector_fini(&run->agreed);
    vector_fini(&run->modules);
    vector_fini(&run->contestants);
    unwinder_free(run->unwinder);
}

int main(int count, char **arguments)
{
    SCOPED(comparison) run = {.unwinder = unwinder_new(NULL)};
    bool ready = run.unwinder &&
                 vector_push(&run.contestants, (struct contestant){"cairn", walk_with_cairn}) &&
                 vector_push(&run.contestants, (struct contestant){"libdw", walk_with_libdw});
    for (int option; ready && (option = getopt(count, arguments, "+p:")) != -1;)
        ready = option == 'p' &&
                vector_push(&run.contestants, (struct contestant){optarg, walk_with_peer});
    if (!ready || count - optind < 2 || !tracee_start(&run.tracee, arguments + optind + 1) ||
        !take_copies(&run, strtoul(arguments[optind], NULL, 10)) || !compare(&run)) {
        perror("compare_unwinders");
        return 1;
    }
    return 0;
}
