#include "unwind/arch/arm_code.h"

#include "base/numbers.h"
#include "unwind/arch/arm_follower.h"
#include "unwind/arch/exidx.h"

static bool is_in_arm_state(const struct unwind_source *code, uint64_t elf_addr)
{
    return code->is_arm_state && code->is_arm_state(code->context, elf_addr);
}

struct call_site arm_call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    bool is_arm = is_in_arm_state(code, return_elf_addr - 1);
    return (is_arm ? a32_call_before : thumb_call_before)(code, return_elf_addr);
}

static enum outcome follow_one(struct follower *at)
{
    return (is_in_arm_state(at->code, at->elf_addr) ? a32_follow : thumb_follow)(at);
}

/* A loop that never ends is in its function's body too. */
static enum outcome follow(struct follower *at, bool passes_calls)
{
    for (unsigned count = 0; count < FLOW_MOST_INSTRUCTIONS; count++) {
        enum outcome outcome = follow_one(at);
        if (outcome == CALLS && passes_calls)
            flow_forget(&at->flow, ARM_LR);
        else if (outcome != GOES_ON)
            return outcome;
        at->elf_addr = at->next_elf_addr;
    }
    return IN_BODY;
}

/* A Cortex-R or Cortex-A gives each mode a stack pointer and a link register of its own. Those of
 * the interrupted code are not among the registers of a sample, so this walk ends in the handler.
 */
static void handler_row(struct unwind_row *row)
{
    row_begin(row, ROW_OTHER_STACK);
}

bool arm_infer(const struct machine *machine, const struct unwind_source *code, uint64_t elf_addr,
               bool is_return, struct unwind_row *row)
{
    bool has_table = exidx_row_at(machine, code, elf_addr - is_return, row);
    if (is_return && has_table)
        return true;
    struct follower at = {code, .elf_addr = elf_addr};
    struct unwind_row reached, followed;
    flow_init(&at.flow, machine);
    machine_entry_row(machine, &reached);
    enum outcome outcome = follow(&at, !has_table);
    if (outcome == ENDS_EXCEPTION) {
        handler_row(row);
        return true;
    }
    if ((outcome == RETURNS || exidx_row_at(machine, code, at.elf_addr, &reached)) &&
        flow_row(&at.flow, &reached, &followed)) {
        memcpy(row, &followed, row_size(&followed));
        row->guessed = !has_table;
        return true;
    }
    row->guessed = true;
    return has_table;
}

/* GCC's rules for Thumb-1 say nothing of epilogues, and those for Arm state leave steps out. */
static void correct_epilogue(const struct machine *machine, const struct unwind_source *code,
                             uint64_t elf_addr, struct unwind_row *row)
{
    struct follower at = {code, .elf_addr = elf_addr};
    struct unwind_row returned, followed;
    flow_init(&at.flow, machine);
    machine_entry_row(machine, &returned);
    enum outcome outcome = GOES_ON;
    bool is_arm = is_in_arm_state(code, elf_addr);
    while (outcome == GOES_ON &&
           (is_arm ? a32_may_be_in_epilogue : thumb_may_be_in_epilogue)(&at)) {
        outcome = follow_one(&at);
        at.elf_addr = at.next_elf_addr;
    }
    if (outcome == RETURNS && flow_row(&at.flow, &returned, &followed))
        memcpy(row, &followed, row_size(&followed));
}

/* A register that is yet to be stored in its slot still has its value. If the CFA goes by a frame
 * pointer the slots cannot be compared, but a store in the prologue is no spill. */
static void drop_early_saves(const struct flow *flow, bool is_in_prologue, struct unwind_row *row)
{
    for (size_t i = 0; i < flow->store_count; i++) {
        struct flow_value slot = flow->stores[i].address, value = flow->stores[i].value;
        struct value_rule rule = row_get(row, value.base);
        if (slot.base != ARM_SP || slot.loads || value.loads || rule.kind != VALUE_AT_OFFSET)
            continue;
        if (row->cfa.source == ARM_SP ? slot.offsets[0] == row->cfa.offset + rule.offset
                                      : is_in_prologue && value.base == ARM_LR)
            row_set(row, value.base, (struct value_rule){.kind = VALUE_SAME});
    }
}

/* For Cortex-A7 and A15, GCC saves and restores registers in pairs, among the body's instructions.
 * Its rules then have all saved after the first pair, and miss the epilogue's additions to sp. */
static void correct_pairs(const struct machine *machine, const struct unwind_source *code,
                          struct unwind_range function, uint64_t elf_addr, struct unwind_row *row)
{
    enum { FARTHEST = 32, PROLOGUE_BYTES = 32 };
    struct follower at = {code, .elf_addr = elf_addr};
    flow_init(&at.flow, machine);
    enum outcome outcome = GOES_ON;
    for (unsigned count = 0; outcome == GOES_ON && count < FARTHEST; count++) {
        outcome = follow_one(&at);
        at.elf_addr = at.next_elf_addr;
        if (outcome == GOES_ON && !range_contains(function, at.elf_addr))
            outcome = RETURNS; /* by a tail call */
    }
    int64_t frame_bytes;
    if (outcome == RETURNS && row->cfa.source == ARM_SP &&
        flow_offset(&at.flow, ARM_SP, ARM_SP, &frame_bytes) && frame_bytes >= 0)
        row->cfa.offset = MIN(row->cfa.offset, frame_bytes);
    drop_early_saves(&at.flow, elf_addr - function.start < PROLOGUE_BYTES, row);
}

/* A handler's rules are those of an ordinary function. Only its way of returning tells. */
static bool is_exception_handler(const struct machine *machine, const struct unwind_source *code,
                                 struct unwind_range function)
{
    struct follower at = {code, .elf_addr = function.start};
    flow_init(&at.flow, machine);
    for (unsigned count = 0; count < FLOW_MOST_INSTRUCTIONS; count++) {
        enum outcome outcome = follow_one(&at);
        if (outcome == ENDS_EXCEPTION || outcome == RETURNS)
            return outcome == ENDS_EXCEPTION;
        at.elf_addr = at.next_elf_addr;
        if (!range_contains(function, at.elf_addr))
            break;
    }
    return false;
}

void arm_correct(const struct machine *machine, const struct unwind_source *code,
                 struct unwind_range function, uint64_t elf_addr, bool is_return,
                 struct unwind_row *row)
{
    if (code->is_arm_state && is_exception_handler(machine, code, function)) {
        handler_row(row);
        return;
    }
    if (is_return)
        return;
    if (code->is_arm_state)
        correct_pairs(machine, code, function, elf_addr, row);
    correct_epilogue(machine, code, elf_addr, row);
}
