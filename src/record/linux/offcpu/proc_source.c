#include "record/linux/offcpu/proc_source.h"

#include <fcntl.h>
#include <string.h>

#include "os/clock.h"
#include "os/procfs.h"
#include "record/linux/offcpu/wait_objects.h"
#include "record/linux/target/synthesize.h"
#include "unwind/arch/machines.h"

/* Time is held back until there is this much, so that an idle thread makes few rows. */
#define HELD_NS (250 * NS_PER_MS)
/* The counts of a thread that is awake lag by a tick, or by its present wait for a CPU. */
#define COUNTS_LAG_NS (30 * NS_PER_MS)

struct schedule_counts {
    int64_t ran_ns, queued_ns, timeslices;
};

struct polled_thread {
    int32_t pid, tid;
    struct schedule_counts counts;
    int64_t seen_ns; /* when they were read */

    /* Time that has passed and is not yet entered. Each may be negative. */
    int64_t blocked_ns, queued_ns, unsampled_ns;
    int64_t sleeps; /* as of the last time entered without a stack */

    bool is_asleep;      /* at `stack` */
    bool stack_is_final; /* a first walk may fail because its MMAP records have yet to come */
    struct offcpu_stack stack;
};

static const char *read_file(struct offcpu_proc *poller, const struct polled_thread *thread,
                             const char *name)
{
    struct buffer *text = &poller->text;
    return thread_file_read(text, thread->pid, thread->tid, name) ? buffer_text(text) : NULL;
}

static bool parse_counts(struct schedule_counts *counts, const char *text)
{
    char *next;
    if (!text)
        return false;
    counts->ran_ns = strtoll(text, &next, 10);
    counts->queued_ns = strtoll(next, &next, 10);
    counts->timeslices = strtoll(next, &next, 10);
    return next != text;
}

bool offcpu_proc_is_possible(struct error *err)
{
    SCOPED(buffer) text = {0};
    struct schedule_counts counts;
    if (!proc_is_usable())
        return fail(err, "/proc is not that of this PID namespace");
    return (kernel_file_read(&text, AT_FDCWD, "/proc/self/schedstat") &&
            parse_counts(&counts, buffer_text(&text)) && counts.timeslices) ||
           fail(err, "this kernel has no /proc/PID/schedstat");
}

/* The file says "running", or ends in the stack pointer and the program counter. */
static bool read_registers(struct offcpu_proc *poller, const struct polled_thread *thread,
                           struct unwind_regs *regs, struct wait_object *object)
{
    const char *text = read_file(poller, thread, "syscall");
    const char *pc = text ? strrchr(text, ' ') : NULL;
    const char *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;
    *regs = (struct unwind_regs){arch_of_host()};
    if (!sp || !machine_of(regs->arch))
        return false;
    uint64_t pc_addr = strtoull(pc, NULL, 16), sp_addr = strtoull(sp, NULL, 16);
    if (regs->arch == ARCH_X86_64 && (pc_addr | sp_addr) <= UINT32_MAX)
        regs->arch = ARCH_X86;
    if (regs->arch == arch_of_host())
        wait_object_from_proc(object, thread->pid, text);
    unwind_regs_set(regs, UNWIND_PC, pc_addr);
    unwind_regs_set(regs, machine_of(regs->arch)->sp, sp_addr);
    return unwind_regs_sp(regs);
}

static int64_t count_sleeps(struct offcpu_proc *poller, const struct polled_thread *thread)
{
    const char *text = read_file(poller, thread, "status");
    int64_t sleeps = 0;
    if (text)
        status_text_number(text, "voluntary_ctxt_switches:", &sleeps);
    return sleeps;
}

/* It is placed just before `end_ns`. */
static void enter(struct offcpu_proc *poller, const struct polled_thread *thread,
                  enum wait_part part, int64_t amount_ns, int64_t end_ns)
{
    struct wait_time time = {thread->pid, thread->tid};
    time.parts[part] = (struct wait_span){end_ns - amount_ns, amount_ns, amount_ns};
    bool has_stack = part == WAIT_BLOCKED && thread->is_asleep;
    offcpu_account_enter(poller->account, &time,
                         has_stack ? &thread->stack : &(struct offcpu_stack){0});
}

/* It is placed before the pending blocked time, so that it cuts no long wait in two. */
static void flush_queued(struct offcpu_proc *poller, struct polled_thread *thread)
{
    if (thread->queued_ns <= 0)
        return;
    enter(poller, thread, WAIT_RUNNABLE, thread->queued_ns,
          thread->seen_ns - MAX(thread->blocked_ns, 0));
    thread->queued_ns = 0;
}

/* Enters all but the last `kept_ns` of the pending time. */
static void flush_blocked(struct offcpu_proc *poller, struct polled_thread *thread, int64_t kept_ns)
{
    if (thread->blocked_ns <= kept_ns)
        return;
    enter(poller, thread, WAIT_BLOCKED, thread->blocked_ns - kept_ns, thread->seen_ns - kept_ns);
    thread->blocked_ns = kept_ns;
}

static void flush_running(struct offcpu_proc *poller, struct polled_thread *thread,
                          int64_t known_ns)
{
    /* Samples may still come for the latest time, and for the periods that have begun. */
    int64_t amount_ns =
        thread->unsampled_ns - MAX(thread->seen_ns - known_ns, 0) - 2 * poller->account->period_ns;
    if (amount_ns < poller->account->period_ns)
        return;
    not_sampled_enter(poller->not_sampled, (struct task){known_ns, thread->pid, thread->tid},
                      amount_ns);
    thread->unsampled_ns -= amount_ns;
}

/* A thread without voluntary switches was not blocked: it lost that time in the run queue, or as
 * steal time. */
static void flush_stackless(struct offcpu_proc *poller, struct polled_thread *thread,
                            int64_t kept_ns)
{
    if (thread->blocked_ns <= kept_ns)
        return;
    int64_t sleeps = count_sleeps(poller, thread);
    if (sleeps == thread->sleeps) {
        thread->queued_ns += thread->blocked_ns - kept_ns;
        thread->blocked_ns = kept_ns;
    }
    thread->sleeps = sleeps;
    flush_blocked(poller, thread, kept_ns);
}

static void advance(struct polled_thread *thread, struct schedule_counts counts, int64_t now_ns)
{
    int64_t ran_ns = counts.ran_ns - thread->counts.ran_ns;
    int64_t queued_ns = counts.queued_ns - thread->counts.queued_ns;
    if (ran_ns >= 0 && queued_ns >= 0) { /* or else another thread's exec has taken the id */
        thread->unsampled_ns += ran_ns;
        thread->queued_ns += queued_ns;
        thread->blocked_ns += now_ns - thread->seen_ns - ran_ns - queued_ns;
    }
    thread->counts = counts;
    thread->seen_ns = now_ns;
}

static void look_for_stack(struct offcpu_proc *poller, struct polled_thread *thread)
{
    struct unwind_regs regs;
    struct schedule_counts after;
    struct wait_object object = {0};
    bool is_second_look = thread->is_asleep;
    if (!read_registers(poller, thread, &regs, &object))
        return;
    offcpu_stack_walk(&thread->stack, poller->account, (struct task){0, thread->pid, thread->tid},
                      &regs);
    thread->stack.object = object;
    if (!parse_counts(&after, read_file(poller, thread, "schedstat")) ||
        after.timeslices != thread->counts.timeslices)
        offcpu_stack_fini(&thread->stack);
    thread->is_asleep = true;
    thread->stack_is_final = is_second_look || thread->stack.user.end == WALK_COMPLETE;
}

static void poll_thread(struct offcpu_proc *poller, struct polled_thread *thread, int64_t known_ns)
{
    struct schedule_counts counts;
    if (!parse_counts(&counts, read_file(poller, thread, "schedstat")))
        return;
    if (thread->is_asleep && counts.timeslices != thread->counts.timeslices) {
        flush_blocked(poller, thread, 0);
        thread->is_asleep = false;
    }
    advance(thread, counts, clock_monotonic_ns());
    if (!thread->is_asleep || !thread->stack_is_final)
        look_for_stack(poller, thread);
    if (thread->queued_ns >= poller->account->period_ns || thread->blocked_ns >= HELD_NS)
        flush_queued(poller, thread);
    if (thread->blocked_ns >= HELD_NS)
        thread->is_asleep ? flush_blocked(poller, thread, 0)
                          : flush_stackless(poller, thread, COUNTS_LAG_NS);
    flush_running(poller, thread, known_ns);
}

void offcpu_proc_poll(struct offcpu_proc *poller, int64_t known_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&poller->threads, entry));)
        poll_thread(poller, entry->pointer, known_ns);
}

static void flush_thread(struct offcpu_proc *poller, struct polled_thread *thread, int64_t until_ns)
{
    int64_t later_ns = MAX(thread->seen_ns - until_ns, 0);
    if (thread->is_asleep)
        flush_blocked(poller, thread, later_ns);
    else
        flush_stackless(poller, thread, later_ns + COUNTS_LAG_NS);
    flush_queued(poller, thread);
}

void offcpu_proc_flush(struct offcpu_proc *poller, int64_t until_ns)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&poller->threads, entry));)
        flush_thread(poller, entry->pointer, until_ns);
}

static void free_thread(struct polled_thread *thread)
{
    if (thread)
        offcpu_stack_fini(&thread->stack);
    free(thread);
}

static struct polled_thread *add_thread(struct offcpu_proc *poller, struct task task)
{
    AUTO_FREE struct polled_thread *thread = calloc(1, sizeof *thread);
    struct map_entry *entry = thread ? map_put(&poller->threads, (uint32_t)task.tid) : NULL;
    if (!entry)
        return NULL;
    *thread = (struct polled_thread){task.pid, task.tid, .seen_ns = task.time_ns};
    free_thread(entry->pointer);
    return entry->pointer = TAKE(thread);
}

/* Adds a thread that is running already, whose counts do not start at 0. */
static void adopt(struct offcpu_proc *poller, struct task task)
{
    struct polled_thread found = {task.pid, task.tid};
    if (!parse_counts(&found.counts, read_file(poller, &found, "schedstat")))
        return;
    struct polled_thread *thread = add_thread(poller, task);
    if (thread)
        thread->counts = found.counts;
}

void offcpu_proc_add_process(struct offcpu_proc *poller, int32_t pid, int64_t time_ns)
{
    SCOPED(id_list) threads = {0};
    proc_list_threads(&threads, pid);
    for (size_t i = 0; i < threads.ids.count; i++)
        adopt(poller, (struct task){time_ns, pid, threads.ids.items[i]});
}

void offcpu_proc_note_fork(struct offcpu_proc *poller, struct task child)
{
    add_thread(poller, child);
}

void offcpu_proc_note_exit(struct offcpu_proc *poller, struct task task)
{
    struct polled_thread *thread = map_pointer(&poller->threads, (uint32_t)task.tid);
    if (!thread)
        return;
    flush_thread(poller, thread, task.time_ns);
    free_thread(thread);
    map_remove(&poller->threads, (uint32_t)task.tid);
}

void offcpu_proc_note_sample(struct offcpu_proc *poller, const struct raw_sample *sample)
{
    struct polled_thread *thread = map_pointer(&poller->threads, (uint32_t)sample->task.tid);
    if (thread)
        thread->unsampled_ns -= sample->weight;
    else if (!sample->in_kernel) /* where a thread is sampled after its exit too */
        adopt(poller, (struct task){clock_monotonic_ns(), sample->task.pid, sample->task.tid});
}

void offcpu_proc_fini(struct offcpu_proc *poller)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&poller->threads, entry));)
        free_thread(entry->pointer);
    map_fini(&poller->threads);
    buffer_fini(&poller->text);
}
