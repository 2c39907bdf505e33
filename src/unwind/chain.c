#include "unwind/chain.h"

bool chain_find_link(struct frame_state *frame, const struct unwind_regs *sampled, size_t *index)
{
    const struct machine *machine = frame->machine;
    uint64_t wanted, link = sampled->values[machine->fp];
    if (!frame->stack->chain_length || !machine->frame_record.exists ||
        !unwind_regs_has(sampled, machine->fp) || !frame_get(frame, machine->fp, &wanted))
        return false;
    for (*index = 1; *index < frame->stack->chain_length; ++*index) {
        if (link == wanted)
            return true;
        if (!stack_memory_read(frame->stack, link, machine->word_size, &link))
            return false;
    }
    return false;
}

/* On x86-64, code that has no use for a frame pointer also saves the register first. */
enum chain_trust chain_trust_of(const struct machine *machine, const struct unwind_row *row)
{
    if (row->kind == ROW_NONE)
        return CHAIN_MAY_SKIP;
    struct value_rule fp = row_get(row, machine->fp), link = row_get(row, machine->link);
    bool has_record = fp.kind == VALUE_AT_OFFSET && link.kind == VALUE_AT_OFFSET &&
                      link.offset - fp.offset == machine->word_size;
    if (row->keeps_frame_pointer)
        return has_record && (row->kind != ROW_OTHER_STACK || machine->call_pushes)
                   ? CHAIN_EXACT
                   : CHAIN_MAY_SKIP;
    bool is_kept = row->cfa.source == machine->fp || !machine->call_pushes;
    return row->kind == ROW_CALL && has_record && is_kept ? CHAIN_EXACT : CHAIN_ASTRAY;
}
