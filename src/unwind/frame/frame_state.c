#include "unwind/frame/frame_state.h"

bool frame_read(struct frame_state *frame, uint64_t address, unsigned size, uint64_t *value)
{
    if (stack_memory_read(frame->stack, address, size, value))
        return true;
    frame->missing_addr = address;
    return frame_stop(frame, WALK_TRUNCATED);
}

bool frame_get(struct frame_state *frame, unsigned number, uint64_t *value)
{
    if (number >= UNWIND_REGISTER_COUNT || !unwind_regs_has(&frame->regs, number)) {
        frame->lacked_register = true;
        return frame_stop(frame, WALK_BROKEN);
    }
    *value = frame->regs.values[number];
    if (!(frame->in_memory & register_bit(number)))
        return true;
    if (!frame_read(frame, *value, frame->machine->word_size, value))
        return false;
    frame_set(frame, number, *value);
    return true;
}
