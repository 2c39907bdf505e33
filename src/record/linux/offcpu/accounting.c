#include "record/linux/offcpu/accounting.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/uio.h>

#include "base/numbers.h"

enum { WINDOW_BYTES = 4096 }; /* no page is smaller, so a window is all there or all missing */

struct remote_memory {
    pid_t tid;
    bool was_denied;
    uint64_t start; /* 0 while nothing has been read */
    uint8_t window[WINDOW_BYTES];
};

static bool move_window(struct remote_memory *memory, uint64_t start)
{
    if (start && start == memory->start)
        return true;
    const struct iovec here = {memory->window, WINDOW_BYTES};
    const struct iovec there = {(void *)(uintptr_t)start, WINDOW_BYTES};
    ssize_t size = process_vm_readv(memory->tid, &here, 1, &there, 1, 0);
    bool moved = size == WINDOW_BYTES;
    memory->was_denied |= size < 0 && errno == EPERM;
    memory->start = moved ? start : 0;
    return moved;
}

static bool read_remote(void *context, uint64_t address, void *to, size_t size)
{
    struct remote_memory *memory = context;
    for (size_t done = 0, step; done < size; done += step) {
        size_t offset = (address + done) % WINDOW_BYTES;
        if (!move_window(memory, address + done - offset))
            return false;
        step = MIN(size - done, WINDOW_BYTES - offset);
        memcpy((uint8_t *)to + done, memory->window + offset, step);
    }
    return true;
}

void offcpu_stack_fini(struct offcpu_stack *stack)
{
    free(stack->user.items);
    vector_fini(&stack->kernel_chain);
    *stack = (struct offcpu_stack){0};
}

void offcpu_stack_walk(struct offcpu_stack *stack, struct offcpu_account *account, struct task task,
                       const struct unwind_regs *regs)
{
    offcpu_stack_fini(stack);
    known_processes_require(account->known_processes, task.pid);
    struct remote_memory memory = {.tid = task.tid};
    const struct stack_memory source = {.read = read_remote, .context = &memory};
    const struct unwind_frames *frames = pipeline_unwind(
        account->known_processes->pipeline,
        &(struct raw_sample){task, .regs = regs, .stack = &source, .is_at_rest = true});
    account->totals.was_denied |= memory.was_denied;
    struct unwind_frame *items = frames->count ? array_new(frames->count, sizeof *items) : NULL;
    if (!items)
        return;
    stack->user = *frames;
    stack->user.items = memcpy(items, frames->items, frames->count * sizeof *items);
}

static void read_registers(struct unwind_regs *regs, const struct wait_place *place)
{
    /* For each register in perf's order, its word in the kernel's struct pt_regs on x86-64. */
    static const uint8_t X86_64_WORDS[] = {10, 5, 11, 12, 13, 14, 4, 19, 16,
                                           9,  8, 7,  6,  3,  2,  1, 0};
    enum { X86_CS = 17, X86_32_BIT_CS = 0x23, ARM64_PSTATE = 33, ARM64_32_BIT_MODE = 0x10 };
    const __u64 *words = place->registers;
    enum arch arch = arch_of_host();
    uint64_t mask = unwind_perf_mask(arch), reordered[COUNT_OF(X86_64_WORDS)];
    if (arch != ARCH_X86_64) {
        unwind_regs_from_perf(regs, arch, mask, words);
        regs->arch = words[ARM64_PSTATE] & ARM64_32_BIT_MODE ? ARCH_ARM : arch;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(reordered); i++)
        reordered[i] = words[X86_64_WORDS[i]];
    unwind_regs_from_perf(regs, (uint16_t)words[X86_CS] == X86_32_BIT_CS ? ARCH_X86 : arch, mask,
                          reordered);
}

/* Gives the chain's length. */
static size_t read_chain(uint64_t chain[static WAIT_KERNEL_FRAMES + 1],
                         const struct wait_place *place)
{
    size_t count = MIN(place->kernel_frame_count, WAIT_KERNEL_FRAMES);
    chain[0] = PERF_CONTEXT_KERNEL;
    memcpy(chain + 1, place->kernel_frames, count * sizeof *chain);
    if (count)
        chain[1]--; /* a return address, where a chain begins with an exact one */
    return count + 1;
}

void offcpu_stack_walk_report(struct offcpu_stack *stack, struct offcpu_account *account,
                              const struct wait_report *report)
{
    offcpu_stack_fini(stack);
    if (report->place.has_registers) {
        struct unwind_regs regs;
        read_registers(&regs, &report->place);
        offcpu_stack_walk(stack, account, (struct task){0, report->time.pid, report->time.tid},
                          &regs);
    }
    uint64_t chain[WAIT_KERNEL_FRAMES + 1];
    size_t length = read_chain(chain, &report->place);
    if (vector_resize(&stack->kernel_chain, length))
        memcpy(stack->kernel_chain.items, chain, length * sizeof *chain);
}

/* `sample` says where. A wait that was told too late for its own profile moves into this one. */
static void enter(struct offcpu_account *account, const struct wait_time *time,
                  struct raw_sample sample)
{
    for (enum wait_part part = 0; part < WAIT_PART_COUNT; part++) {
        struct wait_span span = time->parts[part];
        if (span.weight_ns <= 0)
            continue;
        known_processes_require(account->known_processes, time->pid);
        sample.task = (struct task){MAX(span.start_ns, account->opened_ns), time->pid, time->tid};
        sample.event = account->waiting;
        sample.cpu = CPU_UNKNOWN;
        sample.weight = span.weight_ns;
        sample.duration_ns = span.duration_ns;
        sample.state = part == WAIT_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
        enum walk_end end = pipeline_add_sample(account->known_processes->pipeline, &sample);
        account->totals.parts_ns[part] += span.weight_ns;
        if (end != WALK_COMPLETE && end != WALK_KERNEL_ONLY)
            account->totals.stackless_ns += span.weight_ns;
    }
}

void offcpu_account_enter(struct offcpu_account *account, const struct wait_time *time,
                          const struct offcpu_stack *stack)
{
    const struct raw_sample sample = {.callchain = stack->kernel_chain.items,
                                      .callchain_length = stack->kernel_chain.count,
                                      .walked = stack->user.count ? &stack->user : NULL};
    enter(account, time, sample);
}

static struct wait_span take_before(struct wait_span *span, int64_t until_ns)
{
    struct wait_span taken = *span;
    if (span->start_ns + span->duration_ns > until_ns) {
        taken.duration_ns = MAX(until_ns - span->start_ns, 0);
        taken.weight_ns =
            (int64_t)((__int128)span->weight_ns * taken.duration_ns / MAX(span->duration_ns, 1));
    }
    span->start_ns += taken.duration_ns;
    span->duration_ns -= taken.duration_ns;
    span->weight_ns -= taken.weight_ns;
    return taken;
}

void offcpu_account_enter_report(struct offcpu_account *account, struct wait_report *report,
                                 const struct stack_memory *copy, struct runtime_data runtime_data,
                                 int64_t until_ns)
{
    struct wait_time time = report->time;
    for (enum wait_part part = 0; part < WAIT_PART_COUNT; part++)
        time.parts[part] = take_before(&report->time.parts[part], until_ns);
    const struct wait_place *place = &report->place;
    struct unwind_regs regs;
    if (place->has_registers)
        read_registers(&regs, place);
    uint64_t chain[WAIT_KERNEL_FRAMES + 1];
    enter(account, &time,
          (struct raw_sample){.callchain = chain,
                              .callchain_length = read_chain(chain, place),
                              .regs = place->has_registers ? &regs : NULL,
                              .stack = copy,
                              .runtime_data = runtime_data,
                              .no_user_context = !place->has_registers});
}
