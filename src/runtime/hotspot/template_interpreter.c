#include "runtime/hotspot/template_interpreter.h"

#include "base/bsearch.h"
#include "base/numbers.h"
#include "base/text.h"

/* In bytes below the frame pointer. The caller's stack pointer is kept, because the arguments and
 * the locals lie between it and the return address. */
enum { SENDER_SP_SLOT = 8, METHOD_SLOT = 24, BYTECODE_SLOT = 64, FIXED_FRAME_BYTES = 72 };
enum { MOST_FRAME_BYTES = 2 * MIB, MOST_CODELETS = 1024 };

/* push rax, which has the return address; push rbp; mov rbp, rsp; push r13 */
#define FRAME_START PATTERN("\x50\x55\x48\x8b\xec\x41\x55")
enum { AFTER_PUSHING_FP = 2, AFTER_SETTING_FP = 5 };

/* pop rdx, which is the return address; mov rsp, rbx */
#define FRAME_REMOVED PATTERN("\x5a\x48\x8b\xe3")

void template_interpreter_fini(struct template_interpreter *interpreter)
{
    vector_fini(&interpreter->entries);
}

void template_interpreter_read(struct template_interpreter *interpreter, struct vm *vm,
                               const struct code_blob *blob)
{
    if (interpreter->is_read)
        return;
    interpreter->is_read = true;
    uint64_t queue = vm_get(vm, 0, VM_INTERPRETER_CODE), start = vm_get(vm, queue, QUEUE_BUFFER);
    uint64_t queue_end = start + vm_get(vm, queue, QUEUE_END);
    for (unsigned i = 0; i < MOST_CODELETS && start < queue_end; i++) {
        uint64_t end = start + vm_get(vm, start, CODELET_SIZE);
        struct vm_text description = vm_text_at(vm, vm_get(vm, start, CODELET_DESCRIPTION));
        if (strstr(description.text, "method entry point")) {
            struct method_entry entry = {start, end,
                                         code_blob_search(blob, start, end, FRAME_START)};
            vm->lacks_memory |= !vector_push(&interpreter->entries, entry);
        } else if (text_equal(description.text, "deoptimization entry points")) {
            interpreter->deoptimized = (struct unwind_range){start, end};
        } else if (text_equal(description.text, "exception handling")) {
            for (uint64_t at = start; (at = code_blob_search(blob, at + 1, end, FRAME_REMOVED));)
                interpreter->throwing = (struct unwind_range){at, end};
        }
        start = end;
    }
}

static const struct method_entry *entry_at(const struct template_interpreter *interpreter,
                                           uint64_t pc)
{
    const struct method_entry *entries = interpreter->entries.items;
    size_t before = COUNT_LEADING(i, interpreter->entries.count, entries[i].start <= pc);
    return before && pc < entries[before - 1].end ? &entries[before - 1] : NULL;
}

bool is_interpreted_frame(struct frame_state *state, struct java_regs regs)
{
    return regs.fp - regs.sp >= FIXED_FRAME_BYTES && regs.fp - regs.sp < MOST_FRAME_BYTES &&
           stack_word(state, regs.fp - SENDER_SP_SLOT) - regs.fp - 1 < MOST_FRAME_BYTES;
}

static struct interpreted_frame whole_frame(struct frame_state *state, struct java_regs regs)
{
    if (!is_interpreted_frame(state, regs))
        return (struct interpreted_frame){.is_whole = true};
    struct interpreted_frame frame = {stack_word(state, regs.fp - METHOD_SLOT),
                                      {0, stack_word(state, regs.fp - BYTECODE_SLOT)},
                                      caller_above_saved_fp(state, regs.fp + 16),
                                      .is_whole = true};
    frame.caller.sp = stack_word(state, regs.fp - SENDER_SP_SLOT);
    return frame;
}

/* A caller passes the method in rbx and its stack pointer in r13. While the locals are pushed, the
 * return address is in rax. */
static struct interpreted_frame frame_in_entry(const struct method_entry *entry,
                                               struct frame_state *state, struct java_regs regs)
{
    uint64_t done =
        entry->frame_start && regs.pc > entry->frame_start ? regs.pc - entry->frame_start : 0;
    struct interpreted_frame frame = {
        .method = entry->frame_start ? register_value(state, DWARF_RBX) : 0,
        .caller = {stack_word(state, regs.sp + (done == AFTER_PUSHING_FP ? 8 : 0)),
                   register_value(state, DWARF_R13), regs.fp}};
    frame.other_caller =
        (struct java_regs){register_value(state, DWARF_RAX), frame.caller.sp, regs.fp};
    if (done < AFTER_SETTING_FP)
        return frame;
    uint64_t pushed = regs.fp - regs.sp;
    uint64_t sender_sp = pushed ? stack_word(state, regs.fp - SENDER_SP_SLOT) : frame.caller.sp;
    frame.caller = caller_above_saved_fp(state, regs.fp + 16);
    frame.caller.sp = sender_sp;
    return frame;
}

/* After `leave`, a method pops its return address, takes its caller's stack pointer from another
 * register, and jumps. Some releases do a little in between. */
static bool frame_in_exit(const struct code_blob *blob, struct frame_state *state,
                          struct java_regs regs, struct interpreted_frame *frame)
{
    enum { MOST_BEFORE_POP = 9, MOST_AFTER_POP = 32 };
    const struct {
        struct code_pattern pop_and_move, jump;
        unsigned return_register, sp_register;
    } exits[] = {
        {PATTERN("\x41\x5d\x48\x8b\xe3"), PATTERN("\x41\xff\xe5"), DWARF_R13, DWARF_RBX},
        {PATTERN("\x5f\x49\x8b\xe3"), PATTERN("\xff\xe7"), DWARF_RDI, DWARF_R11},
    };
    for (size_t i = 0; i < COUNT_OF(exits); i++) {
        uint64_t pop = code_blob_search(blob, regs.pc - MOST_AFTER_POP, regs.pc + MOST_BEFORE_POP,
                                        exits[i].pop_and_move);
        if (!pop || regs.pc > code_blob_search(blob, pop, pop + MOST_AFTER_POP, exits[i].jump) ||
            !code_blob_search(blob, pop - MOST_BEFORE_POP, MIN(pop, regs.pc), PATTERN("\xc9")))
            continue;
        uint64_t pc = regs.pc <= pop ? stack_word(state, regs.sp)
                                     : register_value(state, exits[i].return_register);
        *frame = (struct interpreted_frame){
            .caller = {pc, register_value(state, exits[i].sp_register), regs.fp}};
        return true;
    }
    return false;
}

/* It asks the JVM for the caller's handler, with the exception and the return address pushed, and
 * perhaps a word more to align the stack. */
static struct interpreted_frame frame_in_throw(struct frame_state *state, struct java_regs regs)
{
    return (struct interpreted_frame){
        .caller = {stack_word(state, regs.sp), regs.sp + 16, regs.fp},
        .other_caller = {stack_word(state, regs.sp + 8), regs.sp + 24, regs.fp}};
}

struct interpreted_frame interpreted_frame_at(const struct template_interpreter *interpreter,
                                              const struct code_blob *blob,
                                              struct frame_state *state, struct java_regs regs,
                                              bool is_return)
{
    const struct method_entry *entry = entry_at(interpreter, regs.pc);
    struct interpreted_frame frame = {0};
    if (range_contains(interpreter->throwing, regs.pc))
        return frame_in_throw(state, regs);
    if (is_return)
        return entry && !entry->frame_start ? frame : whole_frame(state, regs);
    if (frame_in_exit(blob, state, regs, &frame))
        return frame;
    if (entry && (!entry->frame_start || regs.pc < entry->frame_start + AFTER_SETTING_FP ||
                  regs.fp - regs.sp < FIXED_FRAME_BYTES))
        return frame_in_entry(entry, state, regs);
    frame = whole_frame(state, regs);
    frame.bytecodes[0] = register_value(state, DWARF_R13); /* the slot is set only for calls */
    return frame;
}
