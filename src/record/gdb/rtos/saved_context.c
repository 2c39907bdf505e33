#include "record/gdb/rtos/saved_context.h"

#include "unwind/arch/machines.h"

/* A task runs in Thumb state and in thread mode, and the other bits here are reserved. */
enum { XPSR_FIXED_BITS = 0x01f001ff, XPSR_OF_A_TASK = 0x01000000, XPSR_PADDED = 1 << 9 };

void context_set_frame_pointer(struct unwind_regs *regs, uint64_t value)
{
    unwind_regs_set(regs, machine_of(regs->arch)->fp, value);
}

/* Arm state's frame pointer is r11. A walk needs CPSR only to tell the core from a Cortex-M. */
static void load_arm_state(const struct context_layout *layout, struct target_ram *ram,
                           uint64_t address, struct unwind_regs *regs)
{
    unwind_regs_set(regs, UNWIND_CPSR, 0);
    if (layout->frame_pointer != NO_SLOT)
        unwind_regs_set(regs, 11,
                        target_ram_word(ram, address + 4 * (uint64_t)(layout->frame_pointer + 4)));
}

bool context_load(const struct context_layout *layout, struct target_ram *ram, uint64_t address,
                  struct unwind_regs *regs)
{
    const struct machine *machine = machine_of(regs->arch);
    uint64_t size = machine->word_size, sp = address + layout->words * size;
    /* A Cortex-M's exception frames keep two words' alignment, and so does RISC-V's code. */
    if (sp % (ram->image->has_arm_state ? size : 2 * size))
        return false;
    if (layout->xpsr != NO_SLOT) {
        uint64_t xpsr = target_ram_word(ram, address + layout->xpsr * size);
        if ((xpsr & XPSR_FIXED_BITS) != XPSR_OF_A_TASK)
            return false;
        sp += xpsr & XPSR_PADDED ? size : 0;
    }
    unwind_regs_set(regs, UNWIND_PC, target_ram_word(ram, address + layout->pc * size));
    unwind_regs_set(regs, machine->link, target_ram_word(ram, address + layout->link * size));
    unwind_regs_set(regs, machine->sp, sp);
    if (layout->frame_pointer != NO_SLOT)
        context_set_frame_pointer(regs,
                                  target_ram_word(ram, address + layout->frame_pointer * size));
    if (ram->image->has_arm_state)
        load_arm_state(layout, ram, address, regs);
    return memory_map_may_be_code(ram->image, regs->values[UNWIND_PC]);
}
