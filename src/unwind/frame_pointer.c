#include "unwind/frame_pointer.h"

#include "base/limits.h"
#include "unwind/frame/step.h"
#include "unwind/rule_cache.h"

enum evidence { NO_EVIDENCE, FOLLOWS_A_CALL, CALLED_FROM_ANOTHER_FILE, CALLED_THIS_FUNCTION };

static bool find_code_without(struct frame_state *frame, struct region_cache *regions,
                              uint64_t bits, struct code_region *region)
{
    uint64_t pc = frame->regs.values[UNWIND_PC] & ~bits;
    uint64_t lookup_addr = pc - frame->is_return;
    if (!region_contains(region, lookup_addr) && !region_cache_find(regions, lookup_addr, region))
        return false;
    frame_set(frame, UNWIND_PC, pc);
    return true;
}

bool frame_find_code(struct frame_state *frame, struct region_cache *regions,
                     struct code_region *region)
{
    static const uint8_t ARM64_ADDRESS_BITS[] = {48, 47, 42, 39};
    const struct machine *machine = frame->machine;
    if (!machine->signs_addresses)
        return find_code_without(frame, regions, machine->mode_bits, region);
    for (size_t i = 0; i < COUNT_OF(ARM64_ADDRESS_BITS); i++)
        if (find_code_without(frame, regions, UINT64_MAX << ARM64_ADDRESS_BITS[i], region))
            return true;
    return false;
}

/* In code without frame pointers the register holds anything, which must not pass for a stack
 * that was cut short. */
static bool find_frame_record(struct frame_state *frame, uint64_t *fp)
{
    const struct machine *machine = frame->machine;
    if (!machine->frame_record.exists)
        return frame_stop(frame, WALK_BROKEN);
    if (!frame_get(frame, machine->fp, fp))
        return false;
    uint64_t height = *fp + machine->frame_record.frame_pointer - frame_sp(frame);
    return (*fp % machine->word_size == 0 && height < LIMIT_STACK_BYTES) ||
           frame_stop(frame, WALK_BROKEN);
}

static bool guess_by_frame_pointer(struct frame_state *frame, struct region_cache *regions)
{
    const struct machine *machine = frame->machine;
    struct frame_record record = machine->frame_record;
    uint64_t fp, pc;
    if (!find_frame_record(frame, &fp) ||
        !frame_read(frame, fp + record.return_address, machine->word_size, &pc))
        return false;
    frame_keep_only(frame, 0);
    frame_set(frame, UNWIND_PC, pc);
    frame_set(frame, machine->sp, fp + record.end);
    frame_set_slot(frame, machine->fp, fp + record.frame_pointer);
    frame->is_return = true;
    frame->sp_is_bound = !record.ends_frame;
    return frame_find_code(frame, regions, &(struct code_region){0}) ||
           frame_stop(frame, WALK_BROKEN);
}

/* Steps `frame` as if it were at its function's first instruction, and judges where that leads. */
static enum evidence step_frameless(struct frame_state *frame, struct region_cache *regions,
                                    const struct code_region *region)
{
    uint64_t elf_addr = frame->regs.values[UNWIND_PC] - region->load_bias;
    struct unwind_row row;
    struct code_region caller = {0};
    machine_entry_row(frame->machine, &row);
    if (!frame_step(frame, &row) || !frame_find_code(frame, regions, &caller) || !caller.table)
        return NO_EVIDENCE;
    uint64_t return_elf_addr = frame->regs.values[UNWIND_PC] - caller.load_bias;
    struct call_site site = frame->machine->call_before(&caller.table->source, return_elf_addr);
    struct unwind_range function;
    if (!site.is_call)
        return NO_EVIDENCE;
    if (caller.table != region->table)
        return CALLED_FROM_ANOTHER_FILE;
    if (!table_symbol(caller.table, elf_addr, &function))
        return FOLLOWS_A_CALL;
    if (site.is_direct && site.target_elf_addr == function.start)
        return CALLED_THIS_FUNCTION;
    bool is_own_call = return_elf_addr > function.start && return_elf_addr <= function.end;
    return is_own_call ? NO_EVIDENCE : FOLLOWS_A_CALL;
}

/* A link register that the function's own calls have not overwritten holds its caller. A frame
 * record that names another is the caller's: the function has made none, as in arm64's vDSO. */
static bool lacks_frame_record(const struct frame_state *by_record,
                               const struct frame_state *frameless)
{
    return by_record->regs.values[UNWIND_PC] != frameless->regs.values[UNWIND_PC];
}

bool guess_caller(struct frame_state *frame, struct region_cache *regions,
                  const struct code_region *region)
{
    if (frame->is_return)
        return guess_by_frame_pointer(frame, regions);
    struct frame_state frameless = *frame;
    enum evidence evidence = step_frameless(&frameless, regions, region);
    bool has_record = guess_by_frame_pointer(frame, regions);
    if (evidence == NO_EVIDENCE)
        return has_record;
    bool trusts_link = !frame->machine->call_pushes && evidence != FOLLOWS_A_CALL;
    if (has_record && trusts_link) {
        if (!lacks_frame_record(frame, &frameless))
            return true;
        /* It may have moved the stack pointer all the same. */
        frameless.sp_is_bound = frame->sp_is_bound && evidence == CALLED_FROM_ANOTHER_FILE;
    } else if (has_record && evidence != CALLED_THIS_FUNCTION) {
        return true;
    }
    *frame = frameless;
    return true;
}

bool step_by_inferred_row(struct frame_state *frame, const struct unwind_row *row,
                          struct region_cache *regions, const struct code_region *region)
{
    struct frame_state stepped = *frame;
    struct code_region caller = *region;
    bool has_stepped = frame_step(&stepped, row);
    if (has_stepped && frame_find_code(&stepped, regions, &caller) &&
        (!caller.table || rule_cache_is_return_address(
                              caller.table, stepped.regs.values[UNWIND_PC] - caller.load_bias))) {
        *frame = stepped;
        return true;
    }
    if (has_stepped || (stepped.end == WALK_BROKEN && !stepped.lacked_register))
        return guess_by_frame_pointer(frame, regions);
    *frame = stepped;
    return false;
}
