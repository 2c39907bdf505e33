/* 32-bit Arm firmware: Cortex-M, and Cortex-R and Cortex-A, whose registers include CPSR. */
#include "unwind/arch/arm_code.h"
#include "unwind/arch/arm_follower.h"
#include "unwind/arch/machines.h"
#include "unwind/frame/frame_state.h"

/* An exception leaves a value from here up in the link register: EXC_RETURN. */
#define LOWEST_EXCEPTION_RETURN UINT32_C(0xffffff00)
#define LINK_AT_RESET UINT32_MAX

enum {
    RETURN_ON_PROCESS_STACK = 1 << 2,
    RETURN_WITHOUT_FPU = 1 << 4,
    RETURN_WITHOUT_CALLEE_REGISTERS = 1 << 5, /* clear only on Armv8-M, leaving secure code */
    XPSR_PADDED = 1 << 9,
    XPSR_THUMB = 1 << 24,
};

enum { BASIC_FRAME_BYTES = 0x20, FPU_FRAME_BYTES = 0x68, CALLEE_FRAME_BYTES = 0x28 };
enum { PC_OFFSET = 0x18, XPSR_OFFSET = 0x1c };

static const struct register_name NAMES[] = {
    {"sp", ARM_SP},        {"lr", ARM_LR},      {"pc", UNWIND_PC},     {"r15", UNWIND_PC},
    {"cpsr", UNWIND_CPSR}, {"psp", UNWIND_PSP}, {"xpsr", UNWIND_XPSR}, {0},
};

/* Handlers run on the main stack, so a frame there lies at the stack pointer. */
static bool find_exception_frame(struct frame_state *frame, uint32_t mark, uint64_t *address)
{
    bool on_process_stack = mark & RETURN_ON_PROCESS_STACK;
    if (!frame_get(frame, on_process_stack ? UNWIND_PSP : ARM_SP, address))
        return frame_stop(frame, WALK_TRUNCATED); /* the probe's server does not offer it */
    if (on_process_stack)
        frame->regs.valid &= ~register_bit(UNWIND_PSP);
    if (!(mark & RETURN_WITHOUT_CALLEE_REGISTERS))
        *address += CALLEE_FRAME_BYTES;
    return true;
}

static bool pass_exception(struct frame_state *frame)
{
    static const uint8_t STACKED[] = {0, 1, 2, 3, 12, ARM_LR};
    uint32_t mark = frame->regs.values[UNWIND_PC];
    uint64_t address, pc, xpsr;
    if (unwind_regs_has(&frame->regs, UNWIND_CPSR))
        return true;
    if (mark == LINK_AT_RESET) /* the reset code jumped here */
        return frame_stop(frame, WALK_COMPLETE);
    if (mark < LOWEST_EXCEPTION_RETURN)
        return mark & 1 || frame_stop(frame, WALK_BROKEN); /* calls set the Thumb bit */
    if (!find_exception_frame(frame, mark, &address) ||
        !frame_read(frame, address + PC_OFFSET, 4, &pc) ||
        !frame_read(frame, address + XPSR_OFFSET, 4, &xpsr))
        return false;
    if (!(xpsr & XPSR_THUMB))
        return frame_stop(frame, WALK_BROKEN);
    for (unsigned i = 0; i < sizeof STACKED; i++)
        frame_set_slot(frame, STACKED[i], address + i * 4);
    address += mark & RETURN_WITHOUT_FPU ? BASIC_FRAME_BYTES : FPU_FRAME_BYTES;
    frame_set(frame, ARM_SP, address + (xpsr & XPSR_PADDED ? 4 : 0));
    frame_set(frame, UNWIND_PC, pc);
    frame->is_return = false;
    return true;
}

static bool infer(const struct unwind_source *code, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row)
{
    return arm_infer(&MACHINE_ARM, code, elf_addr, is_return, row);
}

static void correct(const struct unwind_source *code, struct unwind_range function,
                    uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    arm_correct(&MACHINE_ARM, code, function, elf_addr, is_return, row);
}

const struct machine MACHINE_ARM = {
    .word_size = 4,
    .sp = ARM_SP,
    .fp = THUMB_FP,
    .link = ARM_LR,
    .dwarf_pc = ARM_PC,
    .is_firmware = true,
    .mode_bits = 1,
    .register_prefix = 'r',
    .names = NAMES,
    .call_before = arm_call_before,
    .infer = infer,
    .correct = correct,
    .pass_exception = pass_exception,
};
