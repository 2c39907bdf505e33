/* Follows 32-bit Arm code one instruction at a time, and notes in a flow what it does to the
 * stack. A branch on a condition is not taken: both ways lead to the same caller. */
#pragma once

#include "unwind/infer/flow.h"

enum { THUMB_FP = 7, ARM_SP = 13, ARM_LR = 14, ARM_PC = 15 };

enum outcome {
    GOES_ON,
    CALLS,
    RETURNS,        /* to the address in the link register */
    ENDS_EXCEPTION, /* of a Cortex-R or Cortex-A */
    IN_BODY,        /* at a table jump or the like, where the function's frame is whole */
};

struct follower {
    const struct unwind_source *code;
    struct flow flow;
    uint64_t elf_addr; /* of the instruction at hand */
    uint64_t next_elf_addr;
};

/* Each takes the instruction at `elf_addr`, and sets `next_elf_addr`. */
enum outcome thumb_follow(struct follower *at);
enum outcome a32_follow(struct follower *at);

struct call_site thumb_call_before(const struct unwind_source *code, uint64_t return_elf_addr);
struct call_site a32_call_before(const struct unwind_source *code, uint64_t return_elf_addr);

/* Whether the instruction at `elf_addr` is of a kind that epilogues consist of. */
bool thumb_may_be_in_epilogue(const struct follower *at);
bool a32_may_be_in_epilogue(const struct follower *at);

static inline enum outcome follow_add(struct flow *flow, unsigned target, unsigned source,
                                      int64_t offset)
{
    flow_add(flow, target, source, offset);
    return GOES_ON;
}

static inline enum outcome follow_forget(struct flow *flow, unsigned target)
{
    flow_forget(flow, target);
    return GOES_ON;
}

static inline enum outcome follow_push(struct flow *flow, uint32_t mask)
{
    for (unsigned number = ARM_PC + 1; number-- > 0;) {
        if (mask >> number & 1) {
            flow_add(flow, ARM_SP, ARM_SP, -4);
            flow_store(flow, number, ARM_SP, 0);
        }
    }
    return GOES_ON;
}

static inline enum outcome follow_pop(struct flow *flow, uint32_t mask)
{
    for (unsigned number = 0; number <= ARM_PC; number++) {
        if (mask >> number & 1) {
            flow_load(flow, number == ARM_PC ? ARM_LR : number, ARM_SP, 0);
            flow_add(flow, ARM_SP, ARM_SP, 4);
        }
    }
    return mask >> ARM_PC & 1 ? RETURNS : GOES_ON;
}

/* Of ldr and str, or ldrd and strd, from sp and with a constant offset. */
struct stack_transfer {
    bool loads, is_preindexed, writes_back;
    int64_t offset;
    unsigned count, registers[2];
};

static inline enum outcome follow_stack_words(struct flow *flow, struct stack_transfer transfer)
{
    bool returns = transfer.loads && transfer.registers[0] == ARM_PC;
    for (unsigned i = 0; i < transfer.count; i++)
        (transfer.loads ? flow_load : flow_store)(
            flow, returns ? ARM_LR : transfer.registers[i], ARM_SP,
            (transfer.is_preindexed ? transfer.offset : 0) + 4 * (int64_t)i);
    flow_add(flow, ARM_SP, ARM_SP, transfer.writes_back ? transfer.offset : 0);
    return returns ? RETURNS : GOES_ON;
}

/* The 32-bit encodings that both states share, but for the top four bits: vpush and vpop. */
static inline enum outcome follow_fpu(struct flow *flow, uint32_t word)
{
    uint32_t kind = word & 0x0fbf0e00;
    int64_t bytes_a_word = kind == 0x0d2d0a00 ? -4 : kind == 0x0cbd0a00 ? 4 : 0;
    return follow_add(flow, ARM_SP, ARM_SP, bytes_a_word * (word & 0xff));
}
