/* Thumb instructions, as far as compilers use them on sp and r7. */
#include "unwind/arch/arm_follower.h"

static bool is_wide(uint32_t first_half)
{
    return first_half >= 0xe800;
}

/* Of bl and b.w, with the first half in the upper bits. */
static uint32_t wide_branch_target(uint64_t elf_addr, uint32_t word)
{
    uint32_t sign = bits_of(word, 26, 1);
    uint32_t distance = sign << 24 | (bits_of(word, 13, 1) == sign) << 23 |
                        (bits_of(word, 11, 1) == sign) << 22 | bits_of(word, 16, 10) << 12 |
                        bits_of(word, 0, 11) << 1;
    return elf_addr + 4 + sign_extend(distance, 25);
}

struct call_site thumb_call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    struct code_buffer buffer;
    struct cursor in = code_at(code, return_elf_addr - 4, &buffer);
    uint32_t word = (uint32_t)cursor_u16(&in) << 16;
    word |= cursor_u16(&in);
    if ((word & 0xf800d000) == 0xf000d000) /* bl */
        return (struct call_site){true, true, wide_branch_target(return_elf_addr - 4, word)};
    /* blx, to Arm code or through a register. Without the code, believe the stack. */
    return (struct call_site){.is_call = in.failed || (word & 0xf800d001) == 0xf000c000 ||
                                         (word & 0xff87) == 0x4780};
}

/* A jump through a register other than lr is a tail call, but for Thumb-1's way of returning from
 * a variadic function: pop {rN}; add sp, #n; bx rN */
static enum outcome exchange(struct follower *at, unsigned source)
{
    struct code_buffer buffer;
    struct cursor in = code_at(at->code, at->elf_addr - 4, &buffer);
    if (source < 4 && cursor_u16(&in) == (0xbc00 | 1U << source) &&
        (cursor_u16(&in) & 0xff80) == 0xb000)
        flow_add(&at->flow, ARM_LR, source, 0);
    return RETURNS;
}

/* An instruction in an IT block is taken to run. */
static enum outcome follow_narrow(struct follower *at, uint32_t half)
{
    struct flow *flow = &at->flow;
    unsigned high_target = bits_of(half, 7, 1) << 3 | bits_of(half, 0, 3);
    switch (half >> 8) {
    case 0x37: /* adds r7, #n */
        return follow_add(flow, THUMB_FP, THUMB_FP, half & 0xff);
    case 0x44: /* add with a high register */
        return high_target == ARM_PC ? IN_BODY : follow_forget(flow, high_target);
    case 0x46: /* mov */
        return high_target == ARM_PC ? IN_BODY
                                     : follow_add(flow, high_target, bits_of(half, 3, 4), 0);
    case 0x47: /* blx, bx */
        return half & 0x80 ? CALLS : exchange(at, bits_of(half, 3, 4));
    case 0xaf: /* add r7, sp, #n */
        return follow_add(flow, THUMB_FP, ARM_SP, (half & 0xff) * 4);
    case 0xb0: /* sub sp, add sp */
        return follow_add(flow, ARM_SP, ARM_SP, (half & 0x80 ? -4 : 4) * (int64_t)(half & 0x7f));
    case 0xb4 ... 0xb5:
        return follow_push(flow, (half & 0xff) | bits_of(half, 8, 1) << ARM_LR);
    case 0xbc ... 0xbd:
        return follow_pop(flow, (half & 0xff) | bits_of(half, 8, 1) << ARM_PC);
    case 0xde: /* udf */
        return IN_BODY;
    case 0xe0 ... 0xe7: /* b */
        at->next_elf_addr = (uint32_t)(at->elf_addr + 4 + sign_extend(half, 11) * 2);
        return GOES_ON;
    default:
        return GOES_ON;
    }
}

/* add.w, sub.w, addw and subw, from sp or r7. */
static enum outcome add_wide(struct flow *flow, uint32_t word)
{
    unsigned target = bits_of(word, 8, 4), source = bits_of(word, 16, 4);
    uint32_t amount = bits_of(word, 26, 1) << 11 | bits_of(word, 12, 3) << 8 | (word & 0xff);
    if (target != ARM_SP && target != THUMB_FP)
        return GOES_ON;
    if (!bits_of(word, 25, 1) && amount > 0xff) {
        if (amount < 0x400) /* a repeated byte, which is no frame's size */
            return follow_forget(flow, target);
        amount = (0x80 | (amount & 0x7f)) << (32 - (amount >> 7));
    }
    return follow_add(flow, target, source, bits_of(word, 23, 1) ? -(int64_t)amount : amount);
}

static bool is_wide_addition(uint32_t word)
{
    uint32_t modified = word & 0xfbe08000, plain = word & 0xfbf08000;
    return modified == 0xf1000000 || modified == 0xf1a00000 || plain == 0xf2000000 ||
           plain == 0xf2a00000;
}

/* Its count is 0 for any other instruction. */
static struct stack_transfer decode_stack_transfer(uint32_t word)
{
    struct stack_transfer transfer = {.loads = bits_of(word, 20, 1),
                                      .registers = {bits_of(word, 12, 4), bits_of(word, 8, 4)}};
    int64_t distance = word & 0xff;
    if ((word & 0xfe4f0000) == 0xe84d0000 && word & 0x01200000) { /* ldrd, strd */
        transfer.count = 2;
        transfer.is_preindexed = bits_of(word, 24, 1);
        transfer.writes_back = bits_of(word, 21, 1);
        transfer.offset = 4 * (bits_of(word, 23, 1) ? distance : -distance);
    } else if ((word & 0xffef0800) == 0xf84d0800) { /* ldr, str with a short offset */
        transfer.count = 1;
        transfer.is_preindexed = bits_of(word, 10, 1);
        transfer.writes_back = bits_of(word, 8, 1);
        transfer.offset = bits_of(word, 9, 1) ? distance : -distance;
    } else if ((word & 0xffef0000) == 0xf8cd0000) { /* with a long one */
        transfer.count = 1;
        transfer.is_preindexed = true;
        transfer.offset = word & 0xfff;
    }
    return transfer;
}

static enum outcome follow_wide(struct follower *at, uint32_t word)
{
    struct flow *flow = &at->flow;
    if ((word & 0xf800d000) == 0xf0009000) { /* b.w */
        at->next_elf_addr = wide_branch_target(at->elf_addr, word);
        return GOES_ON;
    }
    if (word >> 16 == 0xe92d)
        return follow_push(flow, word & 0xffff);
    if (word >> 16 == 0xe8bd)
        return follow_pop(flow, word & 0xffff);
    struct stack_transfer transfer = decode_stack_transfer(word);
    if (transfer.count)
        return follow_stack_words(flow, transfer);
    if (word >> 25 == 0x76)
        return follow_fpu(flow, word);
    if ((word & 0xffffff00) == 0xf3de8f00 || (word & 0xfe50ffff) == 0xe810c000) /* subs pc, rfe */
        return ENDS_EXCEPTION;
    if (is_wide_addition(word))
        return add_wide(flow, word);
    if ((word & 0xfe000f00) == 0xea000d00) /* arithmetic on registers, into sp */
        return follow_forget(flow, ARM_SP);
    bool calls = (word & 0xf800c000) == 0xf000c000; /* bl, blx */
    bool jumps_by_table = (word & 0xfff0ffe0) == 0xe8d0f000 || (word & 0xff70f000) == 0xf850f000;
    return calls ? CALLS : jumps_by_table ? IN_BODY : GOES_ON;
}

enum outcome thumb_follow(struct follower *at)
{
    struct code_buffer buffer;
    struct cursor in = code_at(at->code, at->elf_addr, &buffer);
    uint32_t first = cursor_u16(&in), second = is_wide(first) ? cursor_u16(&in) : 0;
    at->next_elf_addr = at->elf_addr + cursor_offset(&in);
    if (in.failed)
        return IN_BODY;
    return is_wide(first) ? follow_wide(at, first << 16 | second) : follow_narrow(at, first);
}

/* pop, add sp, a move into a high register, or bx. */
bool thumb_may_be_in_epilogue(const struct follower *at)
{
    struct code_buffer buffer;
    struct cursor in = code_at(at->code, at->elf_addr, &buffer);
    uint32_t half = cursor_u16(&in);
    return (half & 0xfe00) == 0xbc00 || (half & 0xff80) == 0xb000 || (half & 0xff80) == 0x4680 ||
           (half & 0xff80) == 0x4700;
}
