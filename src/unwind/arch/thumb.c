#include "unwind/arch/thumb.h"

#include "unwind/arch/exidx.h"
#include "unwind/infer/flow.h"

enum outcome {
    GOES_ON,
    RETURNS, /* to the address in the link register */
    IN_BODY, /* at a call or a table jump, where the function's frame is whole */
};

struct follower {
    const struct unwind_source *code;
    struct flow flow;
    uint64_t elf_addr; /* of the instruction at hand */
    uint64_t next_elf_addr;
};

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
    /* blx. Without the code, believe the stack. */
    return (struct call_site){.is_call = in.failed || (word & 0xff87) == 0x4780};
}

static enum outcome add(struct flow *flow, unsigned target, unsigned source, int64_t offset)
{
    flow_add(flow, target, source, offset);
    return GOES_ON;
}

static enum outcome forget(struct flow *flow, unsigned target)
{
    flow_forget(flow, target);
    return GOES_ON;
}

static enum outcome push(struct flow *flow, uint32_t mask)
{
    for (unsigned number = THUMB_PC; number-- > 0;) {
        if (mask >> number & 1) {
            flow_add(flow, THUMB_SP, THUMB_SP, -4);
            flow_store(flow, number, THUMB_SP, 0);
        }
    }
    return GOES_ON;
}

static enum outcome pop(struct flow *flow, uint32_t mask)
{
    for (unsigned number = 0; number <= THUMB_PC; number++) {
        if (mask >> number & 1) {
            flow_load(flow, number == THUMB_PC ? THUMB_LR : number, THUMB_SP, 0);
            flow_add(flow, THUMB_SP, THUMB_SP, 4);
        }
    }
    return mask >> THUMB_PC & 1 ? RETURNS : GOES_ON;
}

/* A jump through a register other than lr is a tail call, but for Thumb-1's way of returning from
 * a variadic function: pop {rN}; add sp, #n; bx rN */
static enum outcome exchange(struct follower *at, unsigned source)
{
    struct code_buffer buffer;
    struct cursor in = code_at(at->code, at->elf_addr - 4, &buffer);
    if (source < 4 && cursor_u16(&in) == (0xbc00 | 1U << source) &&
        (cursor_u16(&in) & 0xff80) == 0xb000)
        flow_add(&at->flow, THUMB_LR, source, 0);
    return RETURNS;
}

/* Only the instructions that compilers use on sp and r7 matter. A branch on a condition is not
 * taken, and an instruction in an IT block is: both ways lead to the same caller. */
static enum outcome follow_narrow(struct follower *at, uint32_t half)
{
    struct flow *flow = &at->flow;
    unsigned high_target = bits_of(half, 7, 1) << 3 | bits_of(half, 0, 3);
    switch (half >> 8) {
    case 0x37: /* adds r7, #n */
        return add(flow, THUMB_FP, THUMB_FP, half & 0xff);
    case 0x44: /* add with a high register */
        return high_target == THUMB_PC ? IN_BODY : forget(flow, high_target);
    case 0x46: /* mov */
        return high_target == THUMB_PC ? IN_BODY : add(flow, high_target, bits_of(half, 3, 4), 0);
    case 0x47: /* blx, bx */
        return half & 0x80 ? IN_BODY : exchange(at, bits_of(half, 3, 4));
    case 0xaf: /* add r7, sp, #n */
        return add(flow, THUMB_FP, THUMB_SP, (half & 0xff) * 4);
    case 0xb0: /* sub sp, add sp */
        return add(flow, THUMB_SP, THUMB_SP, (half & 0x80 ? -4 : 4) * (int64_t)(half & 0x7f));
    case 0xb4 ... 0xb5:
        return push(flow, (half & 0xff) | bits_of(half, 8, 1) << THUMB_LR);
    case 0xbc ... 0xbd:
        return pop(flow, (half & 0xff) | bits_of(half, 8, 1) << THUMB_PC);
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
    if (target != THUMB_SP && target != THUMB_FP)
        return GOES_ON;
    if (!bits_of(word, 25, 1) && amount > 0xff) {
        if (amount < 0x400) /* a repeated byte, which is no frame's size */
            return forget(flow, target);
        amount = (0x80 | (amount & 0x7f)) << (32 - (amount >> 7));
    }
    return add(flow, target, source, bits_of(word, 23, 1) ? -(int64_t)amount : amount);
}

static bool is_wide_addition(uint32_t word)
{
    uint32_t modified = word & 0xfbe08000, plain = word & 0xfbf08000;
    return modified == 0xf1000000 || modified == 0xf1a00000 || plain == 0xf2000000 ||
           plain == 0xf2a00000;
}

static enum outcome follow_wide(struct follower *at, uint32_t word)
{
    struct flow *flow = &at->flow;
    if ((word & 0xf800d000) == 0xf0009000) { /* b.w */
        at->next_elf_addr = wide_branch_target(at->elf_addr, word);
        return GOES_ON;
    }
    if (word >> 16 == 0xe92d)
        return push(flow, word & 0xffff);
    if (word >> 16 == 0xe8bd)
        return pop(flow, word & 0xffff);
    if ((word & 0xffff0fff) == 0xf84d0d04) /* str, as a push */
        return push(flow, 1U << bits_of(word, 12, 4));
    if ((word & 0xffff0fff) == 0xf85d0b04) /* ldr, as a pop */
        return pop(flow, 1U << bits_of(word, 12, 4));
    if ((word & 0xffbf0e00) == 0xed2d0a00) /* vpush */
        return add(flow, THUMB_SP, THUMB_SP, -4 * (int64_t)(word & 0xff));
    if ((word & 0xffbf0e00) == 0xecbd0a00) /* vpop */
        return add(flow, THUMB_SP, THUMB_SP, 4 * (int64_t)(word & 0xff));
    if (is_wide_addition(word))
        return add_wide(flow, word);
    if ((word & 0xfe000f00) == 0xea000d00) /* arithmetic on registers, into sp */
        return forget(flow, THUMB_SP);
    bool calls = (word & 0xf800d000) == 0xf000d000;
    bool jumps_by_table = (word & 0xfff0ffe0) == 0xe8d0f000 || (word & 0xff70f000) == 0xf850f000;
    return calls || jumps_by_table ? IN_BODY : GOES_ON;
}

/* A loop that never ends is in its function's body too. */
static enum outcome follow(struct follower *at)
{
    for (unsigned count = 0; count < FLOW_MOST_INSTRUCTIONS; count++) {
        struct code_buffer buffer;
        struct cursor in = code_at(at->code, at->elf_addr, &buffer);
        uint32_t first = cursor_u16(&in), second = is_wide(first) ? cursor_u16(&in) : 0;
        if (in.failed)
            break;
        at->next_elf_addr = at->elf_addr + cursor_offset(&in);
        enum outcome outcome =
            is_wide(first) ? follow_wide(at, first << 16 | second) : follow_narrow(at, first);
        if (outcome != GOES_ON)
            return outcome;
        at->elf_addr = at->next_elf_addr;
    }
    return IN_BODY;
}

bool thumb_infer(const struct machine *machine, const struct unwind_source *code, uint64_t elf_addr,
                 bool is_return, struct unwind_row *row)
{
    bool has_table = exidx_row_at(machine, code, elf_addr - is_return, row);
    if (is_return && has_table)
        return true;
    struct follower at = {code, .elf_addr = elf_addr};
    struct unwind_row reached, followed;
    flow_init(&at.flow, machine);
    machine_entry_row(machine, &reached);
    if ((follow(&at) == RETURNS || exidx_row_at(machine, code, at.elf_addr, &reached)) &&
        flow_row(&at.flow, &reached, &followed)) {
        memcpy(row, &followed, row_size(&followed));
        row->guessed = !has_table;
        return true;
    }
    row->guessed = true;
    return has_table;
}

/* pop, add sp, or a move into a high register. */
static bool is_of_an_epilogue(uint32_t half)
{
    return (half & 0xfe00) == 0xbc00 || (half & 0xff80) == 0xb000 || (half & 0xff80) == 0x4680 ||
           (half & 0xff80) == 0x4700;
}

void thumb_correct_epilogue(const struct machine *machine, const struct unwind_source *code,
                            uint64_t elf_addr, struct unwind_row *row)
{
    struct code_buffer buffer;
    struct cursor in = code_at(code, elf_addr, &buffer);
    struct follower at = {code};
    struct unwind_row returned, followed;
    flow_init(&at.flow, machine);
    machine_entry_row(machine, &returned);
    for (enum outcome outcome = GOES_ON; outcome != RETURNS;) {
        at.elf_addr = elf_addr + cursor_offset(&in);
        uint32_t half = cursor_u16(&in);
        if (!is_of_an_epilogue(half) || (outcome = follow_narrow(&at, half)) == IN_BODY)
            return;
    }
    if (flow_row(&at.flow, &returned, &followed))
        memcpy(row, &followed, row_size(&followed));
}
