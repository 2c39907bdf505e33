#include "runtime/hotspot/java_frames.h"

#include "base/numbers.h"
#include "runtime/hotspot/nmethod_frame.h"
#include "unwind/frame/step.h"

#define STUB_MODULE "[hotspot]"

enum {
    WORD = 8,
    MOST_STUB_FRAME_BYTES = 8 * KIB, /* some save all vector registers */
    FRAMES_TO_CONFIRM_RULE = 2,
    FRAMES_TO_CONFIRM_GUESS = 3,
};

/* One of the walk's notes: the frames at hand are being made by the deoptimizer. */
enum { NOTE_UNPACKING };

/* The state of one unwind step. */
struct step {
    struct java_frames *frames;
    struct frame_state *state;
    struct java_regs regs, caller;
    bool is_return, is_guess;
};

void java_frames_forget(struct java_frames *frames)
{
    code_cache_fini(&frames->code);
    java_methods_fini(&frames->methods);
    sites_fini(&frames->jvm.sites);
    jit_rules_fini(&frames->inference);
}

void java_frames_fini(struct java_frames *frames)
{
    java_frames_forget(frames);
    template_interpreter_fini(&frames->interpreter);
    scope_finder_fini(&frames->scopes);
    stub_names_fini(&frames->stubs);
}

static struct code_blob *blob_at(struct java_frames *frames, uint64_t address)
{
    return code_cache_find(&frames->code, &frames->jvm, address);
}

static bool is_deopt_handler(const struct code_blob *blob, uint64_t pc)
{
    return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

/* Names. */

static struct naming name_stub(struct java_frames *frames, const struct code_blob *blob,
                               uint64_t address)
{
    struct vm_text name = stub_name_at(&frames->stubs, &frames->jvm.vm, address);
    return (struct naming){
        sites_add_stub(&frames->jvm.sites, STUB_MODULE, *name.text ? name.text : blob->name.text),
        TRUST_PROVEN};
}

/* The deoptimizer makes a compiled frame return to a handler, and keeps its address in a slot. */
static struct naming name_code(struct step *step, struct code_blob *blob)
{
    struct java_frames *frames = step->frames;
    uint64_t pc = step->regs.pc;
    if (!step->is_return && nmethod_is_in_call_stub(blob, pc))
        return (struct naming){sites_add_stub(&frames->jvm.sites, STUB_MODULE, "static call stub"),
                               TRUST_PROVEN};
    if (step->is_return && is_deopt_handler(blob, pc))
        pc = stack_word(step->state, step->regs.sp + blob->original_pc_slot);
    const struct map_entry *known = map_find(&blob->sites, code_key(pc, step->is_return));
    if (known)
        return (struct naming){(site_id)known->number, TRUST_PROVEN, known->number >> 32};
    struct naming naming = code_blob_is_nmethod(blob)
                               ? nmethod_name(&frames->scopes, &frames->methods, &frames->jvm, blob,
                                              pc, step->is_return)
                               : name_stub(frames, blob, pc);
    struct map_entry *entry = naming.trust == TRUST_PROVEN && blob->has_run
                                  ? map_put(&blob->sites, code_key(pc, step->is_return))
                                  : NULL;
    if (entry)
        entry->number = id_pair(naming.is_approximate, naming.site);
    return naming;
}

/* While the deoptimizer turns a compiled frame into interpreted ones, their slots hold garbage. */
static struct naming name_interpreted(struct step *step, struct code_blob *blob,
                                      const struct interpreted_frame *frame, uint64_t *is_unpacking)
{
    struct java_frames *frames = step->frames;
    *is_unpacking &= range_contains(frames->interpreter.deoptimized, step->regs.pc);
    if (*is_unpacking || (frame->is_whole && !frame->method))
        return (struct naming){SITE_UNKNOWN, TRUST_NONE};
    if (!frame->method)
        return name_code(step, blob);
    return java_methods_name_bytecode(&frames->methods, &frames->jvm, frame->method,
                                      frame->bytecodes);
}

/* Callers at a call. */

static struct java_regs caller_by_fp(struct frame_state *state, struct java_regs regs)
{
    return regs.fp - regs.sp < MOST_STUB_FRAME_BYTES
               ? caller_above_saved_fp(state, regs.fp + 2 * WORD)
               : (struct java_regs){0};
}

static struct java_regs caller_at_call(struct step *step, const struct code_blob *blob,
                                       struct java_regs regs)
{
    if (blob->kind == BLOB_INTERPRETER)
        return interpreted_frame_at(&step->frames->interpreter, blob, step->state, regs, true)
            .caller;
    if (!blob->frame_bytes || blob->kind == BLOB_UPCALL)
        return caller_by_fp(step->state, regs);
    return caller_above_saved_fp(step->state, regs.sp + blob->frame_bytes);
}

/* Checking a caller. */

static bool follows_call(const struct code_blob *blob, uint64_t pc)
{
    return code_blob_has(blob, pc - 5, PATTERN("\xe8")) ||
           code_blob_has(blob, pc - 3, PATTERN("\x41\xff\xd2")) ||
           code_blob_has(blob, pc - 2, PATTERN("\xff\xd0"));
}

/* The interpreter and virtual threads push return addresses that no call has made. */
static bool is_return_address(const struct java_frames *frames, const struct code_blob *blob,
                              uint64_t pc)
{
    return blob->kind == BLOB_INTERPRETER || blob->kind == BLOB_CONTINUATIONS ||
           blob->kind == BLOB_UPCALL || pc == frames->call_stub_return || follows_call(blob, pc) ||
           is_deopt_handler(blob, pc) ||
           (blob->kind == BLOB_COMPILED && nmethod_has_scope_at(&frames->jvm.vm, blob, pc));
}

static bool is_called_natively(const struct java_frames *frames, const struct code_blob *blob,
                               uint64_t return_addr)
{
    return return_addr == frames->call_stub_return || blob->kind == BLOB_UPCALL;
}

/* Validates a candidate caller: whether `count` frames from it on, or all up to a call from native
 * code, have plausible return addresses. */
static bool is_valid_caller(struct step *step, struct java_regs regs, unsigned count)
{
    for (uint64_t below = step->regs.sp; regs.sp >= below;) {
        const struct code_blob *blob = blob_at(step->frames, regs.pc);
        if (!blob || !is_return_address(step->frames, blob, regs.pc))
            return false;
        if (!--count || blob->kind == BLOB_CONTINUATIONS)
            return true;
        bool is_last = is_called_natively(step->frames, blob, regs.pc);
        below = regs.sp + 1;
        regs = caller_at_call(step, blob, regs);
        if (is_last)
            return regs.pc && !code_cache_contains(&step->frames->code, regs.pc);
    }
    return false;
}

/* Each of these sets the step's caller and validates it, which may evict any blob found before. */

static bool take(struct step *step, struct java_regs caller)
{
    step->caller = caller;
    return is_valid_caller(step, caller, FRAMES_TO_CONFIRM_RULE);
}

static bool guess(struct step *step, struct java_regs caller)
{
    step->caller = caller;
    step->is_guess = true;
    return is_valid_caller(step, caller, FRAMES_TO_CONFIRM_GUESS);
}

/* Scans the stack for the nearest caller that passes a test. */
static bool search_stack_by(struct step *step, bool (*test)(struct step *, struct java_regs))
{
    struct frame_state *state = step->state;
    for (uint64_t height = WORD; height < MOST_STUB_FRAME_BYTES; height += WORD) {
        uint64_t sp = step->regs.sp + height;
        if (code_cache_contains(&step->frames->code, stack_word(state, sp - WORD)) &&
            ((height > WORD && test(step, caller_above_saved_fp(state, sp))) ||
             test(step, caller_above(state, sp, step->regs.fp))))
            return true;
    }
    return frame_stop(state, WALK_BROKEN);
}

static bool search_stack(struct step *step)
{
    return search_stack_by(step, guess);
}

/* Above a virtual thread's stubs lie stale copies of its own frames, and then its carrier
 * thread's. */
static bool guess_carrier(struct step *step, struct java_regs caller)
{
    struct java_frames *frames = step->frames;
    struct code_blob *blob = guess(step, caller) ? blob_at(frames, caller.pc) : NULL;
    if (!blob)
        return false;
    struct step above = {frames, step->state, caller, .is_return = true};
    struct interpreted_frame frame =
        interpreted_frame_at(&frames->interpreter, blob, step->state, caller, true);
    struct naming naming = blob->kind == BLOB_INTERPRETER
                               ? name_interpreted(&above, blob, &frame, &(uint64_t){0})
                               : name_code(&above, blob);
    return sites_is_in(&frames->jvm.sites, naming.site, "jdk.internal.vm.Continuation.run");
}

/* At a call site the frame layout is the JVM's own, and needs no validation. It fails only for a
 * frame that is being moved. */
static bool take_at_call(struct step *step, struct java_regs caller)
{
    step->caller = caller;
    return code_cache_contains(&step->frames->code, caller.pc);
}

/* Each kind of frame. */

static bool leave_interpreted(struct step *step, const struct interpreted_frame *frame)
{
    if (frame->is_whole && step->is_return)
        return take_at_call(step, frame->caller);
    return take(step, frame->caller) || take(step, frame->other_caller) || search_stack(step);
}

static struct java_regs caller_by_size(struct step *step, const struct code_blob *blob)
{
    if (step->is_return)
        return caller_at_call(step, blob, step->regs);
    struct frame_extent extent = nmethod_frame_at(blob, step->regs.pc);
    uint64_t sp = step->regs.sp + extent.bytes;
    return extent.has_saved_fp ? caller_above_saved_fp(step->state, sp)
                               : caller_above(step->state, sp, step->regs.fp);
}

static bool leave_nmethod(struct step *step, const struct code_blob *blob)
{
    struct java_regs caller = caller_by_size(step, blob);
    return step->is_return ? take_at_call(step, caller) : take(step, caller) || search_stack(step);
}

/* At one time or another, the return address is in rax and the caller's stack pointer in r13. */
static bool leave_adapter(struct step *step)
{
    struct java_regs regs = step->regs;
    uint64_t top = stack_word(step->state, regs.sp), rax = register_value(step->state, DWARF_RAX);
    uint64_t r13 = register_value(step->state, DWARF_R13);
    const struct java_regs callers[] = {{top, regs.sp + WORD, regs.fp},
                                        {top, r13, regs.fp},
                                        {rax, r13, regs.fp},
                                        {rax, regs.sp, regs.fp}};
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        if (callers[i].sp - regs.sp < MOST_STUB_FRAME_BYTES && guess(step, callers[i]))
            return true;
    return search_stack(step);
}

/* Stubs are hand-written, and some are called from the JVM's own native code. */
static bool leave_by_instructions(struct step *step, enum blob_kind kind)
{
    struct java_frames *frames = step->frames;
    struct frame_state stepped = *step->state;
    const struct unwind_row *row =
        jit_inferred_row(&frames->inference, frames->jvm.vm.pid, &stepped);
    if (!row || !frame_step(&stepped, row))
        return false;
    struct java_regs caller = {stepped.regs.values[UNWIND_PC], frame_sp(&stepped),
                               register_value(&stepped, DWARF_RBP)};
    if (kind == BLOB_SUBTYPE_CHECK)
        caller.sp += 2 * WORD;
    return take(step, caller) || kind == BLOB_UPCALL ||
           range_contains(frames->libjvm_code, caller.pc);
}

static bool leave_stub(struct step *step, const struct code_blob *blob)
{
    struct frame_state *state = step->state;
    struct java_regs regs = step->regs;
    enum blob_kind kind = blob->kind;
    if (step->is_return && is_called_natively(step->frames, blob, regs.pc)) {
        step->caller = caller_by_fp(state, regs);
        return step->caller.pc;
    }
    if (kind == BLOB_CONTINUATIONS)
        return search_stack_by(step, guess_carrier);
    if (kind == BLOB_ADAPTER)
        return leave_adapter(step);
    if (kind == BLOB_TRAMPOLINE)
        return take(step, caller_above(state, regs.sp + WORD, regs.fp)) || search_stack(step);
    struct java_regs by_size =
        blob->frame_bytes ? caller_by_size(step, blob) : (struct java_regs){0};
    return (step->is_return && take(step, by_size)) || leave_by_instructions(step, kind) ||
           guess(step, by_size) ||
           (!is_interpreted_frame(state, regs) && guess(step, caller_by_fp(state, regs))) ||
           search_stack(step);
}

/* If a blob may have been replaced since the sample, its name and frame size may both be wrong. */
static enum trust trust_in(struct jvm_view *jvm, struct code_blob *blob)
{
    enum trust trust = lifetime_check(&blob->lifetime, &jvm->code_epochs, jvm->sample_ns);
    blob->has_run |= trust == TRUST_PROVEN;
    return blob->kind == BLOB_INTERPRETER ? TRUST_PROVEN : trust;
}

static bool name_and_leave(struct step *step, struct code_blob *blob, uint64_t *notes,
                           struct naming *naming)
{
    struct java_frames *frames = step->frames;
    enum trust trust = trust_in(&frames->jvm, blob);
    if (blob->kind == BLOB_INTERPRETER) {
        template_interpreter_read(&frames->interpreter, &frames->jvm.vm, blob);
        struct interpreted_frame frame = interpreted_frame_at(
            &frames->interpreter, blob, step->state, step->regs, step->is_return);
        *naming = name_interpreted(step, blob, &frame, &notes[NOTE_UNPACKING]);
        return leave_interpreted(step, &frame);
    }
    notes[NOTE_UNPACKING] = blob->kind == BLOB_DEOPTIMIZER;
    if (trust != TRUST_NONE)
        *naming = name_code(step, blob);
    naming->trust = MIN(naming->trust, trust);
    step->is_guess = trust != TRUST_PROVEN;
    if (trust == TRUST_NONE && code_blob_is_nmethod(blob))
        return guess(step, caller_by_size(step, blob)) || search_stack(step);
    return code_blob_is_nmethod(blob) ? leave_nmethod(step, blob) : leave_stub(step, blob);
}

static void enter_caller(struct frame_state *state, struct java_regs caller)
{
    frame_keep_only(state, 0);
    frame_set(state, UNWIND_PC, caller.pc);
    frame_set(state, state->machine->sp, caller.sp);
    frame_set(state, DWARF_RBP, caller.fp);
    state->is_return = true;
}

enum runtime_step java_frames_step(struct java_frames *frames, struct walk_position *position)
{
    struct frame_state *state = position->state;
    struct step step = {
        frames,
        state,
        {state->regs.values[UNWIND_PC], frame_sp(state), register_value(state, DWARF_RBP)},
        .is_return = state->is_return};
    if (!frames->call_stub_return)
        frames->call_stub_return = vm_get(&frames->jvm.vm, 0, VM_CALL_STUB_RETURN);
    state->end = WALK_BROKEN; /* unless the copy of the stack runs out */
    struct naming naming = {SITE_UNKNOWN, TRUST_NONE};
    struct code_blob *blob = blob_at(frames, step.regs.pc);
    bool has_caller =
        blob ? name_and_leave(&step, blob, position->notes, &naming) : search_stack(&step);
    position->frame->runtime = position->runtime;
    position->frame->position = naming.site;
    position->frame->guessed |= naming.trust == TRUST_GUESS || naming.is_approximate;
    if (!has_caller)
        return STEP_ENDED;
    enter_caller(state, step.caller);
    return step.is_guess ? STEP_GUESSED : STEP_TAKEN;
}
