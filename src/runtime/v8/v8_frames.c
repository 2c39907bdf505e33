#include "runtime/v8/v8_frames.h"

#include "base/limits.h"
#include "os/clock.h"
#include "unwind/frame/step.h"

enum { FRAME_RECORD_BYTES = 2 * V8_WORD, MOST_FRAME_TYPES = 64 };
enum { CLOSURE_REGISTER = 5 }; /* %rdi */
enum { NOTE_TIME };

struct stepping {
    struct v8_builtins *builtins;
    struct v8_isolate *isolate;
    const struct v8_layout *layout;
    struct walk_position *position;
    struct frame_state *state;
    uint64_t pc, fp; /* the latter is 0 unless it may lead to a frame */
    struct v8_frame frame;
    struct stack_window window; /* of the copy around the frame pointer */
};

static uint64_t find_frame_pointer(const struct frame_state *state)
{
    unsigned number = state->machine->fp;
    uint64_t fp = unwind_regs_has(&state->regs, number) ? state->regs.values[number] : 0;
    if (state->in_memory & register_bit(number) &&
        !stack_memory_read(state->stack, fp, V8_WORD, &fp))
        return 0;
    return fp % V8_WORD == 0 && fp - frame_sp(state) < LIMIT_STACK_BYTES ? fp : 0;
}

/* 0 if the frame does not reach so far yet, or the copy does not. */
static uint64_t slot(const struct stepping *step, int32_t offset)
{
    uint64_t address = step->fp + offset, word;
    uint64_t place = address - step->window.start;
    if (address < frame_sp(step->state))
        return 0;
    if (place >= step->window.size || step->window.size - place < V8_WORD)
        return stack_memory_read(step->state->stack, address, V8_WORD, &word) ? word : 0;
    memcpy(&word, step->window.bytes + place, sizeof word);
    return word;
}

/* 0 unless the frame is the innermost, or that one's caller by a row. */
static uint64_t sampled_register(const struct stepping *step, unsigned number)
{
    const struct unwind_regs *regs = &step->state->regs;
    bool is_known = number < UNWIND_GENERAL_COUNT && unwind_regs_has(regs, number);
    return is_known && step->position->depth <= 1 ? regs->values[number] : 0;
}

/* A frame without a function has its type in the place of a context. 0 for other frames. */
static int32_t frame_type(const struct stepping *step)
{
    uint64_t marker = slot(step, step->layout->frame.marker);
    return marker % 2 == 0 && marker / 2 < MOST_FRAME_TYPES ? (int32_t)(marker / 2) : 0;
}

static enum runtime_step leave_by_frame_pointer(struct stepping *step)
{
    struct frame_state *state = step->state;
    uint64_t pc;
    if (!frame_read(state, step->fp + V8_WORD, V8_WORD, &pc))
        return STEP_ENDED;
    frame_keep_only(state, 0);
    frame_set(state, UNWIND_PC, pc);
    frame_set(state, state->machine->sp, step->fp + FRAME_RECORD_BYTES);
    frame_set_slot(state, state->machine->fp, step->fp);
    state->is_return = true;
    return STEP_TAKEN;
}

/* The bytes around an address in code. */
struct code_window {
    uint64_t start;
    uint8_t bytes[32];
};

static bool read_window(const struct stepping *step, uint64_t runtime_addr,
                        struct code_window *window)
{
    window->start = runtime_addr - sizeof window->bytes + 2;
    return v8_read(step->builtins->heap, window->start, window->bytes, sizeof window->bytes);
}

static size_t copy_from_window(void *context, uint64_t runtime_addr, void *to, size_t size)
{
    const struct code_window *window = context;
    struct cursor in = cursor_over(window->bytes, sizeof window->bytes);
    cursor_seek(&in, runtime_addr - window->start);
    size = MIN(size, cursor_left(&in));
    cursor_copy(&in, to, size);
    return size;
}

static bool follows_a_call(const struct stepping *step, uint64_t runtime_addr)
{
    struct code_window window;
    const struct unwind_source code = {.context = &window, .read = copy_from_window};
    return read_window(step, runtime_addr, &window) &&
           step->state->machine->call_before(&code, runtime_addr).is_call;
}

/* For code that has no frame of its own at present. If the row leads nowhere, the frame pointer
 * skips the caller. */
static enum runtime_step leave_by_row(struct stepping *step, const struct unwind_row *row)
{
    struct frame_state caller = *step->state;
    if (frame_step(&caller, row) && follows_a_call(step, caller.regs.values[UNWIND_PC])) {
        *step->state = caller;
        return STEP_TAKEN;
    }
    return leave_by_frame_pointer(step) == STEP_TAKEN ? STEP_GUESSED : STEP_ENDED;
}

static enum runtime_step leave_frameless(struct stepping *step, int64_t pushed_bytes)
{
    struct unwind_row row;
    machine_entry_row(step->state->machine, &row);
    row.cfa.offset += pushed_bytes;
    return leave_by_row(step, &row);
}

static void set_name(struct stepping *step, struct v8_naming naming)
{
    struct unwind_frame *frame = step->position->frame;
    frame->runtime = step->position->runtime;
    frame->position = naming.site;
    frame->guessed |= naming.guessed;
}

static struct v8_naming find_name(struct stepping *step)
{
    step->frame.function = slot(step, step->layout->frame.function);
    step->frame.feedback = slot(step, step->layout->version.frame_feedback);
    return v8_isolate_name(step->isolate, &step->frame);
}

/* The frame has the offset of its latest call. A handler that has not called has the present one in
 * a register. Both count from the tagged pointer. */
static uint64_t bytecode_address(const struct stepping *step, uint64_t bytecode)
{
    const struct v8_layout *layout = step->layout;
    uint64_t offset = sampled_register(step, layout->frame.offset_register);
    if (step->position->depth &&
        sampled_register(step, layout->frame.bytecode_register) == bytecode &&
        offset - (layout->bytecode_start - V8_TAG) < MIB)
        return bytecode + offset;
    return bytecode + v8_smi(slot(step, layout->frame.bytecode_offset));
}

static struct v8_naming name_by_bytecode(struct stepping *step)
{
    step->frame.bytecode = slot(step, step->layout->frame.bytecode);
    step->frame.address = bytecode_address(step, step->frame.bytecode);
    step->frame.is_return = false;
    return v8_is_pointer(step->frame.bytecode) ? find_name(step) : (struct v8_naming){0};
}

static enum runtime_step leave_interpreted(struct stepping *step)
{
    set_name(step, name_by_bytecode(step));
    return leave_by_frame_pointer(step);
}

/* Whether an inferred row says that the frame pointer is not yet, or no longer, the code's own. */
static bool lacks_frame(const struct machine *machine, const struct unwind_row *row)
{
    return row->kind == ROW_CALL && row->cfa.source == machine->sp &&
           (row_get(row, machine->fp).kind != VALUE_AT_OFFSET ||
            row->cfa.offset == FRAME_RECORD_BYTES);
}

static enum runtime_step step_builtin(struct stepping *step)
{
    if (step->state->is_return)
        return v8_builtins_interpret(step->builtins, step->pc) ? leave_interpreted(step)
                                                               : leave_by_frame_pointer(step);
    if (lacks_frame(step->state->machine, step->position->row))
        return leave_by_row(step, step->position->row);
    /* Some builtins make or remove the frame of a function that has bytecode. */
    step->frame.is_doubtful = true;
    struct v8_naming naming = frame_type(step) ? (struct v8_naming){0} : name_by_bytecode(step);
    if (naming.site)
        set_name(step, naming);
    return leave_by_frame_pointer(step);
}

/* mov %rbp,%rsp; pop %rbp. Then it returns at once, or compares and branches first. */
static bool is_past_epilogue(const struct stepping *step)
{
    static const char LEAVE[] = "\x48\x8b\xe5\x5d";
    enum { COMPARE_OPCODE = 0x83, LONGEST_RETURN_BYTES = 13 };
    struct code_window window;
    if (!read_window(step, step->pc, &window))
        return false;
    const uint8_t *pc = window.bytes + (step->pc - window.start);
    for (const uint8_t *next = pc; next >= pc - LONGEST_RETURN_BYTES; next--)
        if (memcmp(next - strlen(LEAVE), LEAVE, strlen(LEAVE)) == 0)
            return next == pc || next[1] == COMPARE_OPCODE;
    return false;
}

/* Sparkplug's prologue calls a builtin to make the frame. */
static bool is_before_baseline_frame(const struct stepping *step, const struct v8_code *code)
{
    enum { PROLOGUE_BYTES = 32 };
    return code->kind == V8_BASELINE && step->pc - code->start < PROLOGUE_BYTES &&
           (step->pc - code->start < V8_WORD ||
            slot(step, step->layout->frame.bytecode) != code->bytecode);
}

static enum runtime_step leave_generated(struct stepping *step, const struct v8_code *code)
{
    if (is_before_baseline_frame(step, code))
        return leave_frameless(step, 0);
    if (step->state->is_return || code->kind == V8_BASELINE)
        return leave_by_frame_pointer(step);
    if (step->pc <= code->frame_start + 1)
        return leave_frameless(step, step->pc > code->frame_start ? V8_WORD : 0);
    return is_past_epilogue(step) ? leave_frameless(step, 0) : leave_by_frame_pointer(step);
}

/* Its pattern may be the program's data, so it is not read. */
static enum runtime_step leave_regexp(struct stepping *step)
{
    const struct managed_frame frame = {"(regular expression)"};
    set_name(step, (struct v8_naming){.site = sites_add_frames(step->isolate->sites, &frame, 1)});
    return leave_by_frame_pointer(step);
}

static enum runtime_step step_generated(struct stepping *step)
{
    int32_t type = frame_type(step);
    if (type && type == step->layout->frame.regexp_type)
        return leave_regexp(step);
    /* In a prologue the type is the caller's. */
    bool may_be_function = !type || step->position->depth <= 1;
    step->frame.callee = sampled_register(step, CLOSURE_REGISTER);
    struct v8_naming naming = may_be_function ? find_name(step) : (struct v8_naming){0};
    if (naming.code && naming.code->kind != V8_OTHER_CODE) {
        set_name(step, naming);
        return leave_generated(step, naming.code);
    }
    if (naming.code && step->state->is_return && v8_builtins_interpret(step->builtins, step->pc))
        return leave_interpreted(step);
    if (type && step->state->is_return)
        return leave_by_frame_pointer(step);
    if (type || naming.code || !v8_is_pointer(slot(step, step->layout->frame.function)))
        return STEP_DECLINED;
    set_name(step, naming);
    enum runtime_step result = leave_by_frame_pointer(step);
    return result == STEP_TAKEN && !step->frame.is_return ? STEP_GUESSED : result;
}

/* A stack that is read in place is that of a blocked thread, and of the present. */
static struct v8_frame frame_at(const struct raw_sample *sample, struct walk_position *position)
{
    const struct frame_state *state = position->state;
    bool is_blocked = state->stack->read;
    if (!position->notes[NOTE_TIME])
        position->notes[NOTE_TIME] = is_blocked ? clock_monotonic_ns() : sample->task.time_ns;
    return (struct v8_frame){
        (int64_t)position->notes[NOTE_TIME], is_blocked, .address = state->regs.values[UNWIND_PC],
        .lowest_code_addr = position->region->start, .is_return = state->is_return};
}

enum runtime_step v8_step(struct v8_builtins *builtins, struct v8_isolate *isolate,
                          const struct raw_sample *sample, struct walk_position *position)
{
    struct frame_state *state = position->state;
    const struct code_region *region = position->region;
    uint64_t pc = state->regs.values[UNWIND_PC];
    uint64_t original = v8_builtins_original(builtins, region, pc);
    if (original != pc) {
        frame_set(state, UNWIND_PC, original);
        return STEP_MOVED;
    }
    struct stepping step = {
        builtins, isolate, builtins->heap->layout,    position,
        state,    pc,      find_frame_pointer(state), frame_at(sample, position)};
    if (!step.fp || !region->end)
        return STEP_DECLINED;
    step.window = stack_memory_window(state->stack, step.fp);
    if (v8_builtins_hold(builtins, pc))
        return step_builtin(&step);
    return region->table ? STEP_DECLINED : step_generated(&step);
}
