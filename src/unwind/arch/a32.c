/* The instructions of Arm state, as far as compilers use them on sp and the frame pointer. */
#include "unwind/arch/arm_follower.h"

enum { ALWAYS = 0xe, UNCONDITIONAL = 0xf };
enum { SUBTRACT = 0x2, ADD = 0x4, FIRST_COMPARISON = 0x8, LAST_COMPARISON = 0xb, MOVE = 0xd };

/* 0, which no compiler emits, without the code. */
static uint32_t word_at(const struct unwind_source *code, uint64_t elf_addr)
{
    struct code_buffer buffer;
    struct cursor in = code_at(code, elf_addr, &buffer);
    return cursor_u32(&in);
}

static uint32_t branch_target(uint64_t elf_addr, uint32_t word)
{
    return elf_addr + 8 + sign_extend(word, 24) * 4;
}

/* bl, or blx to Thumb code. */
static bool is_direct_call(uint32_t word)
{
    return bits_of(word, 25, 3) == 5 && (bits_of(word, 24, 1) || word >> 28 == UNCONDITIONAL);
}

static bool is_indirect_call(uint32_t word)
{
    return (word & 0x0ffffff0) == 0x012fff30;
}

struct call_site a32_call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    uint32_t word = word_at(code, return_elf_addr - 4);
    uint32_t half_word = word >> 28 == UNCONDITIONAL ? 2 * bits_of(word, 24, 1) : 0;
    if (is_direct_call(word))
        return (struct call_site){true, true, branch_target(return_elf_addr - 4, word) + half_word};
    /* Without the code, believe the stack. */
    return (struct call_site){.is_call = !word || is_indirect_call(word)};
}

static uint32_t rotated_immediate(uint32_t word)
{
    uint64_t twice = (word & 0xff) * UINT64_C(0x100000001);
    return twice >> 2 * bits_of(word, 8, 4);
}

static enum outcome follow_arithmetic(struct flow *flow, uint32_t word)
{
    unsigned operation = bits_of(word, 21, 4), target = bits_of(word, 12, 4);
    bool has_immediate = bits_of(word, 25, 1), sets_flags = bits_of(word, 20, 1);
    bool is_multiply_or_transfer = !has_immediate && (word & 0x90) == 0x90;
    if (is_multiply_or_transfer || (operation >= FIRST_COMPARISON && operation <= LAST_COMPARISON))
        return GOES_ON;
    if (target == ARM_PC)
        return sets_flags ? ENDS_EXCEPTION : word == 0xe1a0f00e ? RETURNS : IN_BODY;
    if (operation == MOVE && !has_immediate && !bits_of(word, 4, 8))
        return follow_add(flow, target, bits_of(word, 0, 4), 0);
    if (!has_immediate || (operation != ADD && operation != SUBTRACT))
        return follow_forget(flow, target);
    int64_t amount = rotated_immediate(word);
    return follow_add(flow, target, bits_of(word, 16, 4), operation == ADD ? amount : -amount);
}

static enum outcome transfer_words(struct flow *flow, uint32_t word, bool loads, unsigned count,
                                   int64_t distance)
{
    unsigned first = bits_of(word, 12, 4);
    bool is_preindexed = bits_of(word, 24, 1), writes_back = !is_preindexed || bits_of(word, 21, 1);
    int64_t offset = bits_of(word, 23, 1) ? distance : -distance;
    return follow_stack_words(
        flow, (struct stack_transfer){
                  loads, is_preindexed, writes_back, offset, count, {first, first + 1}});
}

static enum outcome follow_transfer(struct flow *flow, uint32_t word)
{
    if ((word & 0xfe508000) == 0xe8508000) /* ldm {..., pc}^ */
        return ENDS_EXCEPTION;
    if (word >> 16 == 0xe92d)
        return follow_push(flow, word & 0xffff);
    if (word >> 16 == 0xe8bd)
        return follow_pop(flow, word & 0xffff);
    if ((word & 0xfe4f0000) == 0xe40d0000)
        return transfer_words(flow, word, bits_of(word, 20, 1), 1, word & 0xfff);
    return (word & 0xfc50f000) == 0xe410f000 ? IN_BODY : follow_fpu(flow, word); /* ldr pc */
}

enum outcome a32_follow(struct follower *at)
{
    uint32_t word = word_at(at->code, at->elf_addr);
    at->next_elf_addr = at->elf_addr + 4;
    if (!word)
        return IN_BODY;
    if (is_direct_call(word) || is_indirect_call(word))
        return CALLS;
    if ((word & 0xfe50ffff) == 0xf8100a00) /* rfe */
        return ENDS_EXCEPTION;
    if (word >> 28 != ALWAYS)
        return GOES_ON;
    if (word >> 24 == 0xea) { /* b */
        at->next_elf_addr = branch_target(at->elf_addr, word);
        return GOES_ON;
    }
    if (word >> 12 == 0xe59ff) { /* ldr pc from a constant, as in a table of vectors */
        at->next_elf_addr = word_at(at->code, at->elf_addr + 8 + (word & 0xfff)) & ~UINT32_C(1);
        return GOES_ON;
    }
    if ((word & 0xfffffff0) == 0xe12fff10) /* bx: through another register than lr, a tail call */
        return RETURNS;
    if ((word & 0xfe5f10d0) == 0xe04d00d0)
        return transfer_words(&at->flow, word, !bits_of(word, 5, 1), 2,
                              bits_of(word, 8, 4) << 4 | bits_of(word, 0, 4));
    return (bits_of(word, 26, 2) ? follow_transfer : follow_arithmetic)(&at->flow, word);
}

/* add sp, pop, or bx lr. */
bool a32_may_be_in_epilogue(const struct follower *at)
{
    uint32_t word = word_at(at->code, at->elf_addr);
    return word >> 12 == 0xe28dd || word >> 16 == 0xe8bd || word >> 16 == 0xe49d ||
           word == 0xe12fff1e;
}
