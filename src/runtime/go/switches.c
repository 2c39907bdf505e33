/*
 * Unwinds the assembly functions that switch between a thread's stacks. `home` is the stack pointer
 * that such a function had before the switch, from which its ordinary rule leads to its caller.
 */
#include "base/text.h"
#include "runtime/go/go_code.h"
#include "runtime/go/go_thread.h"
#include "unwind/frame/step.h"

/* The walk's notes. Callbacks nest, and each cgocallback frame holds where the walk resumes on both
 * stacks. */
enum { NOTE_GOROUTINE_SP, NOTE_G0_SP };

struct stack_switch {
    const struct go_table *table;
    struct walk_position *position;
    struct frame_state *state;
    struct unwind_row row;
    uint64_t sp, frame_size;
    bool knows_thread; /* BPF has sent it */
    struct go_thread thread;
};

static bool read_thread(const struct stack_memory *stack, struct go_thread *thread)
{
    uint64_t words[sizeof *thread / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!stack_memory_read(stack, GO_THREAD_ADDRESS + i * sizeof *words, sizeof *words,
                               &words[i]))
            return false;
    memcpy(thread, words, sizeof words);
    return true;
}

static bool is_on_goroutine(const struct stack_switch *at)
{
    return at->sp - at->thread.low < at->thread.high - at->thread.low;
}

static bool is_arm64(const struct stack_switch *at)
{
    return !at->state->machine->call_pushes;
}

static enum runtime_step leave_from(struct stack_switch *at, uint64_t home)
{
    frame_set(at->state, at->state->machine->sp, home);
    at->state->sp_is_bound = false;
    at->row.kind = ROW_CALL;
    return frame_step(at->state, &at->row) ? STEP_TAKEN : STEP_ENDED;
}

static enum runtime_step end(struct stack_switch *at, enum walk_end why)
{
    frame_stop(at->state, why);
    return STEP_ENDED;
}

static bool find_home_by_frame_pointer(struct stack_switch *at, uint64_t *home)
{
    uint64_t fp;
    if (!frame_get(at->state, at->state->machine->fp, &fp))
        return false;
    *home = fp + sizeof(uint64_t) - (is_arm64(at) ? 0 : at->frame_size);
    return true;
}

/* The clocks, which run the vDSO on g0, and whatever only aligns the stack for C. */
static enum runtime_step leave_by_frame_pointer(struct stack_switch *at)
{
    uint64_t home = at->sp;
    bool has_record = row_get(&at->row, at->state->machine->fp).kind != VALUE_SAME;
    if (has_record && !is_on_goroutine(at) && !find_home_by_frame_pointer(at, &home))
        return STEP_ENDED;
    return leave_from(at, home);
}

static enum runtime_step leave_systemstack(struct stack_switch *at)
{
    uint64_t saved_sp = at->position->notes[NOTE_GOROUTINE_SP];
    if (is_on_goroutine(at))
        return leave_from(at, at->sp);
    if (!at->knows_thread)
        return STEP_DECLINED;
    saved_sp = saved_sp ? saved_sp : at->thread.sp;
    return saved_sp ? leave_from(at, saved_sp) : STEP_DECLINED;
}

/* Called on g0 or in a signal handler, asmcgocall stays there. It then stores 0 for a goroutine,
 * beside its home; but where those slots lie on x86-64 is sure only while it has no frame. */
static bool find_home_on_this_stack(struct stack_switch *at, uint64_t *home)
{
    enum { ARM64_HOME = 8, X86_64_HOME = 40, X86_64_GOROUTINE = 48, MOST_ALIGNED_BYTES = 96 };
    if (!is_arm64(at) && at->frame_size)
        return find_home_by_frame_pointer(at, home) && *home - at->sp <= MOST_ALIGNED_BYTES;
    uint64_t goroutine;
    return at->state->is_return &&
           frame_read(at->state, at->sp + (is_arm64(at) ? 0 : X86_64_GOROUTINE), sizeof goroutine,
                      &goroutine) &&
           !goroutine &&
           frame_read(at->state, at->sp + (is_arm64(at) ? ARM64_HOME : X86_64_HOME), sizeof *home,
                      home);
}

static enum runtime_step leave_asmcgocall(struct stack_switch *at)
{
    uint64_t home;
    return find_home_on_this_stack(at, &home) ? leave_from(at, home) : leave_systemstack(at);
}

/* On the goroutine's stack it makes a second frame, just under that of the call into C. Without
 * g0's stack, that frame leads past the C code, as in Go's own tracebacks. */
static enum runtime_step leave_cgocallback(struct stack_switch *at)
{
    enum { ARM64_SAVED_G0_SP = 16 };
    uint64_t *notes = at->position->notes;
    if (!at->knows_thread) {
        if (leave_from(at, at->sp) == STEP_ENDED)
            return STEP_ENDED;
        at->state->is_return = false;
        return STEP_GUESSED;
    }
    uint64_t g0_sp = notes[NOTE_G0_SP] ? notes[NOTE_G0_SP] : at->thread.g0_sp;
    if (is_on_goroutine(at))
        notes[NOTE_GOROUTINE_SP] = at->sp + (uint64_t)at->row.cfa.offset;
    else if (at->sp != g0_sp)
        return leave_from(at, at->sp);
    uint64_t slot = g0_sp + (is_arm64(at) ? ARM64_SAVED_G0_SP : 0);
    return frame_read(at->state, slot, sizeof g0_sp, &notes[NOTE_G0_SP]) ? leave_from(at, g0_sp)
                                                                         : STEP_ENDED;
}

/* A goroutine is preempted through morestack, after which the scheduler has the thread. */
static bool has_yielded(const struct stack_switch *at)
{
    const struct walk_position *position = at->position;
    struct go_function callee;
    if (position->depth < 2)
        return false;
    uint64_t elf_addr = position->frame[-2].runtime_addr - position->region->load_bias;
    return go_function_at(at->table, elf_addr, &callee) &&
           (text_equal(callee.name, "runtime.gopreempt_m") ||
            text_equal(callee.name, "runtime.goschedImpl") ||
            text_equal(callee.name, "runtime.preemptPark"));
}

/* Its caller has made no frame yet, and its stack may have been moved since. */
static enum runtime_step leave_morestack(struct stack_switch *at)
{
    struct frame_state *state = at->state;
    if (has_yielded(at))
        return end(at, WALK_COMPLETE);
    if (is_on_goroutine(at))
        return leave_from(at, at->sp);
    if (!at->thread.sp)
        return STEP_DECLINED;
    frame_set(state, UNWIND_PC, at->thread.pc);
    frame_set(state, state->machine->sp, at->thread.sp);
    if (is_arm64(at))
        frame_set(state, state->machine->link, at->thread.link);
    state->is_return = true;
    return STEP_TAKEN;
}

/* Only its first instructions are the goroutine's. */
static enum runtime_step leave_mcall(struct stack_switch *at)
{
    return is_on_goroutine(at) ? leave_from(at, at->sp) : end(at, WALK_COMPLETE);
}

/* It is the scheduler's last call, and its last instructions are on the goroutine's stack. */
static enum runtime_step leave_gogo(struct stack_switch *at)
{
    return is_on_goroutine(at) ? end(at, WALK_COMPLETE) : leave_from(at, at->sp);
}

static const struct {
    const char *name;
    enum runtime_step (*leave)(struct stack_switch *at);
} SWITCHES[] = {
    {"runtime.systemstack", leave_systemstack},
    {"runtime.asmcgocall", leave_asmcgocall},
    {"runtime.cgocallback", leave_cgocallback},
    {"runtime.morestack", leave_morestack},
    {"runtime.mcall", leave_mcall},
    {"gogo", leave_gogo},
};

static enum runtime_step leave(struct stack_switch *at, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SWITCHES); i++)
        if (text_equal(name, SWITCHES[i].name))
            return SWITCHES[i].leave(at);
    return leave_by_frame_pointer(at);
}

enum runtime_step go_switch_stacks(const struct unwind_extension *extension,
                                   struct walk_position *position)
{
    struct frame_state *state = position->state;
    const struct machine *machine = state->machine;
    struct stack_switch at = {&((const struct go_code *)extension)->table, position, state,
                              .sp = frame_sp(state)};
    struct go_function function;
    uint64_t elf_addr = state->regs.values[UNWIND_PC] - position->region->load_bias;
    if (machine->word_size != sizeof(uint64_t) ||
        !go_function_at(at.table, elf_addr - state->is_return, &function))
        return STEP_DECLINED;
    memcpy(&at.row, position->row, row_size(position->row));
    at.frame_size = (uint64_t)at.row.cfa.offset - (machine->call_pushes ? machine->word_size : 0);
    at.knows_thread = read_thread(state->stack, &at.thread);
    return leave(&at, function.name);
}
