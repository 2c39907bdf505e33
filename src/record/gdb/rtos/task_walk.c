#include "record/gdb/rtos/task_walk.h"

#include <limits.h>

#include "record/gdb/rtos/stack_use.h"
#include "unwind/arch/machines.h"
#include "unwind/frame/frame_state.h"

/* A walk's root tells its task without a request. The kernel is asked as well this often, in case
 * a new task has taken an old one's memory; and always once that has happened. */
enum { MOST_UNCHECKED_SAMPLES = 16 };
enum { MOST_SEARCHED_BYTES = 8 * 1024, LARGEST_STACK_BYTES = 1024 * 1024 };

/* What one walk by the rules gave. */
struct piece {
    const struct unwind_frames *walked; /* until the next walk */
    size_t count;                       /* of its frames that are true */
    enum { ENDS_AS_WALKED, ENDS_AT_ROOT, ENDS_IN_SWITCH, ENDS_WITHOUT_PSP, ENDS_IN_HANDLER } end;
    uint64_t root_cfa; /* 0 if the walk began in the launcher */
    bool returns_to_zero;
};

void task_walker_fini(struct task_walker *walker)
{
    vector_fini(&walker->frames);
}

static uint64_t lookup_address(const struct unwind_frame *frame)
{
    return frame->runtime_addr - frame->is_return;
}

static bool is_made_up_caller(const struct rtos *rtos, const struct unwind_frame *frame)
{
    if (frame->runtime_addr == rtos->launcher.start ||
        span_contains(rtos->launcher, lookup_address(frame)))
        return true;
    const struct image_symbol *entry =
        image_symbols_at(&rtos->image->symbols, frame->runtime_addr, STT_FUNC);
    return rtos->port.starts_by_return && entry &&
           (!frame->is_return || lookup_address(frame - 1) - entry->address < entry->size);
}

/* A Cortex-R or Cortex-A's vectors are jumps, which follow that of the reset. If that is the entry
 * point, they pass for the reset code. */
static bool is_at_vector(const struct memory_map *image, const struct unwind_frames *walked)
{
    enum { TABLE_BYTES = 32, BRANCH = 0xea, LOAD_OF_PC = 0xe59ff };
    uint64_t entry = image->file->facts.entry, pc = walked->items[0].runtime_addr;
    struct cursor code = memory_map_code_from(image, entry);
    uint32_t first = cursor_u32(&code);
    return pc > entry && pc < entry + TABLE_BYTES &&
           (first >> 24 == BRANCH || first >> 12 == LOAD_OF_PC);
}

static struct piece cut_where_it_stopped(const struct rtos *rtos,
                                         const struct unwind_frames *walked)
{
    const struct frame_state *stopped = walked->stopped;
    uint64_t pc = stopped->regs.values[UNWIND_PC];
    struct piece piece = {walked, walked->count};
    bool lacks_registers = walked->end == WALK_TRUNCATED && !walked->missing_addr;
    if (rtos->image->has_arm_state && (lacks_registers || is_at_vector(rtos->image, walked))) {
        piece.end = ENDS_IN_HANDLER;
    } else if (!rtos->kind) {
        piece.end = ENDS_AS_WALKED;
    } else if (!pc && stopped->is_return) {
        piece.end = ENDS_AT_ROOT;
        piece.root_cfa = frame_sp(stopped);
        piece.returns_to_zero = true;
    } else if (lacks_registers && stopped->regs.arch == ARCH_ARM && pc >> 8 == 0xffffff) {
        piece.end = ENDS_WITHOUT_PSP; /* at an EXC_RETURN */
    }
    return piece;
}

static struct piece walk(struct task_walker *walker, const struct unwind_regs *regs)
{
    const struct rtos *rtos = walker->tasks->rtos;
    const struct stack_memory stack = target_ram_as_stack(walker->tasks->ram);
    const struct raw_sample sample = {
        .task = {0, FIRMWARE_PID, FIRMWARE_PID}, .regs = regs, .stack = &stack};
    const struct unwind_frames *walked = pipeline_unwind(walker->tasks->pipeline, &sample);
    if (!walked->count)
        return (struct piece){walked};
    if (span_contains(rtos->launcher, walked->items[0].runtime_addr))
        return (struct piece){walked, 1, ENDS_AT_ROOT};
    for (size_t i = 0; rtos->kind && i < walked->count; i++) {
        const struct unwind_frame *frame = &walked->items[i];
        if (rtos_is_switching_at(rtos, lookup_address(frame)))
            return (struct piece){walked, i + 1, ENDS_IN_SWITCH};
        if (i && is_made_up_caller(rtos, frame))
            return (struct piece){walked, i, ENDS_AT_ROOT, frame[-1].cfa};
    }
    return cut_where_it_stopped(rtos, walked);
}

static void keep(struct task_walker *walker, struct piece piece)
{
    for (size_t i = 0; i < piece.count; i++)
        walker->failed |= !vector_push(&walker->frames, piece.walked->items[i]);
}

static struct task_stack finish(struct task_walker *walker, struct known_task *task,
                                enum walk_end end)
{
    struct task_stack stack = {{walker->frames.items, walker->frames.count, end}, task};
    for (size_t i = 0; i < stack.frames.count; i++) {
        stack.frames.guessed |= stack.frames.items[i].guessed;
        stack.is_in_interrupt |= i && !stack.frames.items[i].is_return;
    }
    return stack;
}

static bool may_be_in_stack(const struct task_walker *walker, const struct known_task *task,
                            uint64_t address)
{
    struct address_span stack = task_stack_bounds(walker->tasks, task);
    return address >= stack.start &&
           (stack.end ? address <= stack.end
                      : !stack.start || address - stack.start < LARGEST_STACK_BYTES);
}

static void learn_from(struct task_walker *walker, struct known_task *task, struct piece piece,
                       const struct unwind_regs *regs)
{
    const struct unwind_frame *frames = piece.walked->items;
    task_table_set_root(walker->tasks, task, piece.root_cfa,
                        lookup_address(&frames[piece.count - 1]));
    stack_use_note(walker->tasks, task, unwind_regs_sp(regs));
    for (size_t i = 0; i < piece.count; i++)
        stack_use_note(walker->tasks, task, frames[i].cfa);
}

static bool leads_to_root(const struct task_walker *walker, const struct known_task *task,
                          struct piece piece)
{
    if (piece.end != ENDS_AT_ROOT)
        return false;
    if (!piece.root_cfa)
        return true;
    if (task->root_cfa)
        return piece.root_cfa == task->root_cfa;
    /* Any stale zero on a stack passes for a return address of 0. Cortex-M ports seldom use one. */
    bool is_weak = piece.returns_to_zero && walker->tasks->rtos->image->arch == ARCH_ARM;
    return !is_weak && may_be_in_stack(walker, task, piece.root_cfa) &&
           !task_table_by_root(walker->tasks, piece.root_cfa);
}

/* Adds the frames of a walk from `regs`, if they are the task's. */
static bool graft(struct task_walker *walker, struct known_task *task,
                  const struct unwind_regs *regs, bool is_call)
{
    if (!may_be_in_stack(walker, task, unwind_regs_sp(regs)))
        return false;
    struct piece piece = walk(walker, regs);
    if (!leads_to_root(walker, task, piece))
        return false;
    learn_from(walker, task, piece, regs);
    size_t depth = walker->frames.count;
    keep(walker, piece);
    if (!walker->failed)
        walker->frames.items[depth].is_return = is_call;
    return true;
}

static bool graft_context(struct task_walker *walker, struct known_task *task,
                          const struct context_layout *layouts, uint64_t address,
                          struct unwind_regs base)
{
    for (; layouts->words && may_be_in_stack(walker, task, address); layouts++) {
        struct unwind_regs regs = base;
        if (context_load(layouts, walker->tasks->ram, address, &regs) &&
            graft(walker, task, &regs, layouts->is_call)) {
            stack_use_note(walker->tasks, task, address);
            return true;
        }
    }
    return false;
}

static bool graft_saved(struct task_walker *walker, struct known_task *task)
{
    const struct rtos *rtos = walker->tasks->rtos;
    struct unwind_regs regs = {rtos->image->arch};
    if (rtos->kind->load_kept &&
        rtos->kind->load_kept(rtos, walker->tasks->ram, &task->block, &regs) &&
        graft(walker, task, &regs, true))
        return true;
    return graft_context(walker, task, rtos->port.contexts, task->block.saved_sp, regs);
}

/* Cortex-M. */

static const struct context_layout EXCEPTION_FRAMES[] = {
    CORTEX_M_CONTEXT(0, NO_SLOT, false), CORTEX_M_CONTEXT(0, NO_SLOT, true), {0}};

/* How many of r0 to r3 and r12 still have the value that the frame holds. */
static int count_matches(struct target_ram *ram, uint64_t frame, const struct unwind_regs *regs)
{
    static const uint8_t STACKED[] = {0, 1, 2, 3, 12};
    int matches = 0;
    for (unsigned i = 0; i < sizeof STACKED; i++)
        matches += target_ram_word(ram, frame + (uint64_t)4 * i) == regs->values[STACKED[i]];
    return matches;
}

/* The frames of earlier exceptions may survive, but seldom with a whole chain of callers, since a
 * call's return address overwrites their xPSR. Of several, the live registers choose. */
static bool graft_searched(struct task_walker *walker, struct known_task *task,
                           const struct unwind_regs *base)
{
    struct target_ram *ram = walker->tasks->ram;
    struct address_span stack = task->block.stack;
    uint64_t end = task->root_cfa ? task->root_cfa : stack.end, best = 0;
    /* Where the end is not known, other stacks may follow, so the lowest frame is taken. */
    int enough_matches = end ? INT_MAX : 0;
    end = end || !stack.start ? end : stack.start + MOST_SEARCHED_BYTES;
    uint64_t start = align_up(MAX(stack.start, end - MIN(end, MOST_SEARCHED_BYTES)), 8);
    size_t depth = walker->frames.count;
    int most_matches = -1;
    target_ram_prefetch(ram, (struct address_span){start, end});
    for (uint64_t frame = start; frame + 32 <= end && most_matches < enough_matches; frame += 8) {
        int matches = count_matches(ram, frame, base);
        struct known_task trial = *task;
        if (matches > most_matches &&
            graft_context(walker, &trial, EXCEPTION_FRAMES, frame, *base)) {
            best = frame;
            most_matches = matches;
        }
        walker->frames.count = depth;
    }
    if (!best || !graft_context(walker, task, EXCEPTION_FRAMES, best, *base) || walker->failed)
        return false;
    walker->frames.items[depth].guessed = true;
    return true;
}

static bool graft_exception(struct task_walker *walker, struct known_task *task, struct piece piece,
                            const struct unwind_regs *live)
{
    struct unwind_regs base = *live;
    struct frame_state handler = *piece.walked->stopped;
    const struct stack_memory stack = target_ram_as_stack(walker->tasks->ram);
    handler.stack = &stack;
    uint64_t fp;
    if (piece.end == ENDS_WITHOUT_PSP && frame_get(&handler, handler.machine->fp, &fp))
        context_set_frame_pointer(&base, fp);
    if (unwind_regs_has(live, UNWIND_PSP))
        return graft_context(walker, task, EXCEPTION_FRAMES, live->values[UNWIND_PSP], base);
    return graft_searched(walker, task, &base);
}

/* RISC-V. */

/* At a trap's beginning and end the task's registers are live, and its stack pointer may be off by
 * a context. In between, the return address is the trap routine's own. */
static bool graft_live(struct task_walker *walker, struct known_task *task,
                       const struct context_layout *layouts, struct unwind_regs regs)
{
    const struct machine *machine = machine_of(regs.arch);
    uint64_t sp = unwind_regs_sp(&regs);
    if (!unwind_regs_has(&regs, UNWIND_MEPC) ||
        rtos_is_switching_at(walker->tasks->rtos, regs.values[machine->link] - 1))
        return false;
    unwind_regs_set(&regs, UNWIND_PC, regs.values[UNWIND_MEPC]);
    for (int16_t words = 0;; words = layouts++->words) {
        unwind_regs_set(&regs, machine->sp, sp + (uint64_t)words * machine->word_size);
        if (unwind_regs_sp(&regs) % 8 == 0 && graft(walker, task, &regs, false))
            return true;
        if (!layouts->words)
            return false;
    }
}

/* The context lies at the routine's stack pointer or just above it. If the routine has moved to
 * the interrupt stack, Zephyr's leaves the context's address there. */
static bool graft_trap(struct task_walker *walker, struct known_task *task, struct piece piece,
                       const struct unwind_regs *live)
{
    const struct context_layout *layouts = walker->tasks->rtos->port.contexts;
    uint64_t sp = piece.count > 1 ? piece.walked->items[piece.count - 2].cfa : unwind_regs_sp(live);
    return (piece.count == 1 && graft_live(walker, task, layouts, *live)) ||
           graft_context(walker, task, layouts, sp, *live) ||
           graft_context(walker, task, layouts, sp + stack_alignment(live->arch), *live) ||
           graft_context(walker, task, layouts, target_ram_word(walker->tasks->ram, sp), *live);
}

static bool graft_interrupted(struct task_walker *walker, struct known_task *task,
                              struct piece piece, const struct unwind_regs *live)
{
    return !walker->tasks->rtos->image->has_arm_state &&
           (live->arch == ARCH_ARM ? graft_exception : graft_trap)(walker, task, piece, live);
}

/* Only within a switch can the current task's saved context be up to date. */
static struct task_stack pass_to_task(struct task_walker *walker, unsigned core, struct piece piece,
                                      const struct unwind_regs *live)
{
    struct known_task *task = task_table_current(walker->tasks, core);
    bool is_switching = piece.end == ENDS_IN_SWITCH;
    struct known_task *scheduler =
        !task && is_switching ? task_table_scheduler(walker->tasks) : NULL;
    bool is_whole = task && (graft_interrupted(walker, task, piece, live) ||
                             (is_switching && graft_saved(walker, task)));
    struct task_stack stack = finish(walker, task ? task : scheduler,
                                     is_whole || scheduler ? WALK_COMPLETE : WALK_TRUNCATED);
    stack.is_in_interrupt = !scheduler || piece.count > 1;
    return stack;
}

static struct known_task *find_owner(struct task_walker *walker, unsigned core, uint64_t root_cfa)
{
    struct task_table *tasks = walker->tasks;
    struct known_task *known = task_table_by_root(tasks, root_cfa);
    if (known && !tasks->has_replaced && ++known->unchecked < MOST_UNCHECKED_SAMPLES)
        return known;
    /* A kernel may call a task current a moment before it runs. */
    struct known_task *current = task_table_current(tasks, core);
    if (!current || (root_cfa && !may_be_in_stack(walker, current, root_cfa)))
        return known;
    current->unchecked = 0;
    return current;
}

/* A handler need not return to a scheduler that waited: it may start it anew. */
static struct task_stack end_in_handler(struct task_walker *walker, unsigned core)
{
    struct known_task *task = task_table_current(walker->tasks, core);
    struct known_task *scheduler = task ? NULL : task_table_scheduler(walker->tasks);
    struct task_stack stack =
        finish(walker, task ? task : scheduler, scheduler ? WALK_COMPLETE : WALK_TRUNCATED);
    stack.is_in_interrupt = true;
    stack.ends_in_handler = !scheduler;
    return stack;
}

struct task_stack task_walk_core(struct task_walker *walker, unsigned core,
                                 const struct unwind_regs *regs)
{
    struct piece piece = walk(walker, regs);
    walker->frames.count = 0;
    keep(walker, piece);
    if (piece.end == ENDS_IN_SWITCH || piece.end == ENDS_WITHOUT_PSP)
        return pass_to_task(walker, core, piece, regs);
    if (piece.end == ENDS_IN_HANDLER)
        return end_in_handler(walker, core);
    struct known_task *task =
        piece.end == ENDS_AT_ROOT ? find_owner(walker, core, piece.root_cfa) : NULL;
    if (task)
        learn_from(walker, task, piece, regs);
    if (task || (piece.end == ENDS_AT_ROOT && !walker->tasks->rtos->has_layout))
        return finish(walker, task, WALK_COMPLETE);
    /* One that is whole and has no task's root is the reset code's, before the kernel runs. */
    bool is_whole = piece.walked->end == WALK_COMPLETE || piece.end == ENDS_AT_ROOT;
    struct task_stack stack =
        finish(walker, is_whole ? NULL : task_table_current(walker->tasks, core),
               is_whole ? WALK_COMPLETE : piece.walked->end);
    stack.frames.missing_addr = piece.walked->missing_addr;
    stack.is_in_interrupt |= stack.frames.end == WALK_TRUNCATED && !stack.frames.missing_addr;
    return stack;
}

struct task_stack task_walk_saved(struct task_walker *walker, struct known_task *task)
{
    walker->frames.count = 0;
    return finish(walker, task, graft_saved(walker, task) ? WALK_COMPLETE : WALK_UNKNOWN);
}
