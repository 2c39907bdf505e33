#include "unwind/frame/step.h"

#include "unwind/frame/expression.h"

/* What a rule yields: a value, or for the kinds that say "at", an address. */
static bool evaluate(struct frame_state *frame, const struct value_rule *rule, const uint64_t *cfa,
                     uint64_t *result)
{
    if (rule->kind == VALUE_AT_EXPRESSION || rule->kind == VALUE_IS_EXPRESSION) {
        struct cursor code = cursor_over(rule->expression, rule->expression_size);
        return expression_evaluate(frame, code, cfa, result);
    }
    if (rule->kind == VALUE_REGISTER_PLUS_OFFSET) {
        if (!frame_get(frame, rule->source, result))
            return false;
    } else if (rule->kind == VALUE_LOADED_PLUS_OFFSET) {
        if (!frame_get(frame, rule->source, result) ||
            !frame_read(frame, machine_word(frame->machine, *result + (uint64_t)rule->slot_offset),
                        frame->machine->word_size, result))
            return false;
    } else if (cfa && rule->kind != VALUE_UNDEFINED) {
        *result = *cfa;
    } else {
        return frame_stop(frame, WALK_BROKEN);
    }
    *result = machine_word(frame->machine, *result + (uint64_t)rule->offset);
    return true;
}

/* After a step by frame pointer on arm64 the stack pointer is only a bound, but the frame pointer
 * leads to where this frame saved it. */
static bool find_cfa(struct frame_state *frame, const struct unwind_row *row, uint64_t *address)
{
    const struct machine *machine = frame->machine;
    if (!frame->sp_is_bound || row->cfa.source != machine->sp)
        return evaluate(frame, &row->cfa, NULL, address);
    struct value_rule saved = row_get(row, machine->fp);
    if (saved.kind != VALUE_AT_OFFSET)
        return frame_stop(frame, WALK_BROKEN);
    if (!frame_get(frame, machine->fp, address))
        return false;
    *address -= (uint64_t)saved.offset;
    return true;
}

/* Compilers do not note an epilogue's pops. The slot of a popped register then lies below the
 * stack pointer; or, if it is found through a frame pointer that was itself popped, anywhere. */
static bool was_popped(const struct frame_state *frame, const struct unwind_row *row,
                       const struct value_rule *rule, uint64_t slot, uint64_t cfa)
{
    if (frame->is_return || row->kind != ROW_CALL || rule->target == row->return_register)
        return false;
    uint64_t sp = frame_sp(frame);
    if (rule->kind == VALUE_AT_EXPRESSION)
        return slot < sp || slot >= cfa;
    return frame->machine->call_pushes && slot < sp && sp - slot <= UNWIND_RED_ZONE_BYTES &&
           !stack_memory_window(frame->stack, slot).size;
}

/* A register that cannot be had ends the walk only if a later step needs it. */
static bool restore(struct frame_state *frame, const struct unwind_row *row,
                    const struct value_rule *rule, uint64_t cfa, struct frame_state *caller)
{
    uint64_t result;
    if (rule->kind == VALUE_SAME)
        return true;
    if (!evaluate(frame, rule, &cfa, &result)) {
        caller->regs.valid &= ~register_bit(rule->target);
        return rule->target != row->return_register && rule->target != frame->machine->sp;
    }
    if (rule->kind != VALUE_AT_OFFSET && rule->kind != VALUE_AT_EXPRESSION)
        frame_set(caller, rule->target, result);
    else if (!was_popped(frame, row, rule, result, cfa))
        frame_set_slot(caller, rule->target, result);
    return true;
}

/* Only a frame that was interrupted can be without a slot of its own on the stack. */
static bool makes_progress(const struct frame_state *frame, const struct unwind_row *row,
                           uint64_t caller_sp)
{
    uint64_t sp = frame_sp(frame);
    if (row->kind == ROW_SIGNAL || caller_sp > sp)
        return true;
    if (frame->is_return) /* the caller of RISC-V's register-saving routines has saved nothing */
        return caller_sp == sp && row_get(row, row->return_register).kind == VALUE_SAME;
    return caller_sp == sp || row_get(row, frame->machine->sp).kind != VALUE_SAME; /* longjmp */
}

static bool take_program_counter(struct frame_state *caller, const struct unwind_row *row)
{
    unsigned holder = row->kind == ROW_TRAP ? UNWIND_MEPC : row->return_register;
    uint64_t pc;
    if (!frame_get(caller, holder, &pc))
        return false;
    caller->regs.valid &= ~register_bit(holder); /* the caller's own is elsewhere */
    frame_set(caller, UNWIND_PC, pc);
    caller->is_return = row->kind != ROW_SIGNAL && row->kind != ROW_TRAP;
    return true;
}

static bool adopt_failure(struct frame_state *frame, const struct frame_state *caller)
{
    frame->lacked_register |= caller->lacked_register;
    frame->missing_addr = caller->missing_addr;
    return frame_stop(frame, caller->end);
}

bool frame_step(struct frame_state *frame, const struct unwind_row *row)
{
    const struct machine *machine = frame->machine;
    uint64_t cfa, caller_sp;
    if (!find_cfa(frame, row, &cfa))
        return false;
    struct frame_state caller = *frame;
    for (unsigned i = 0; i < row->count; i++)
        if (!restore(frame, row, &row->rules[i], cfa, &caller))
            return false;
    if (row_get(row, machine->sp).kind == VALUE_SAME)
        caller_sp = cfa;
    else if (!frame_get(&caller, machine->sp, &caller_sp))
        return adopt_failure(frame, &caller);
    if (!makes_progress(frame, row, caller_sp))
        return frame_stop(frame, WALK_BROKEN);
    if (!take_program_counter(&caller, row))
        return adopt_failure(frame, &caller);
    frame_set(&caller, machine->sp, caller_sp);
    caller.sp_is_bound = false;
    *frame = caller;
    return true;
}
