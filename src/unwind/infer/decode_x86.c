#include "base/numbers.h"
#include "unwind/infer/instruction.h"

#define LEGACY(letter)                                                                       \
    {                                                                                        \
        X86_REG_R##letter##X, X86_REG_E##letter##X, X86_REG_##letter##X, X86_REG_##letter##L \
    }
#define POINTER(name)                                                       \
    {                                                                       \
        X86_REG_R##name, X86_REG_E##name, X86_REG_##name, X86_REG_##name##L \
    }
#define NUMBERED(n)                                                     \
    {                                                                   \
        X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
    }

/* Each general register with its parts, in the order of x86-64's DWARF numbers. */
static const uint8_t FAMILIES[][4] = {
    LEGACY(A),    LEGACY(D),    LEGACY(C),    LEGACY(B),    POINTER(SI),  POINTER(DI),
    POINTER(BP),  POINTER(SP),  NUMBERED(8),  NUMBERED(9),  NUMBERED(10), NUMBERED(11),
    NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};
static const uint8_t NUMBERS_IN_32_BITS[COUNT_OF(FAMILIES)] = {0, 2, 1, 3, 6, 7, 5, 4};

static unsigned family_of(const struct machine *machine, unsigned name)
{
    const uint8_t *found = memchr(FAMILIES, (int)name, sizeof FAMILIES);
    if (!found)
        return NO_REGISTER;
    size_t family = (size_t)(found - (const uint8_t *)FAMILIES) / sizeof FAMILIES[0];
    return machine->word_size == 8 ? family : NUMBERS_IN_32_BITS[family];
}

static unsigned whole_register(const struct machine *machine, const cs_x86_op *operand)
{
    bool is_whole = operand->type == X86_OP_REG && operand->size == machine->word_size;
    return is_whole ? family_of(machine, operand->reg) : NO_REGISTER;
}

/* Of an address that is a register plus a constant. */
static unsigned plain_base(const struct machine *machine, const cs_x86_op *operand)
{
    bool is_plain = operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment;
    return is_plain ? family_of(machine, operand->mem.base) : NO_REGISTER;
}

static int64_t immediate(const struct machine *machine, const cs_x86_op *operand)
{
    return sign_extend(operand->imm, machine->word_size * 8);
}

static bool push(const struct machine *machine, unsigned source, struct instruction *to)
{
    instruction_add(to, EFFECT_STORE, source, machine->sp, -machine->word_size);
    return instruction_add(to, EFFECT_ADD, machine->sp, machine->sp, -machine->word_size);
}

static bool pop(const struct machine *machine, unsigned target, struct instruction *to)
{
    instruction_add(to, EFFECT_ADD, machine->sp, machine->sp, machine->word_size);
    instruction_add(to, EFFECT_LOAD, target, machine->sp, -machine->word_size);
    return true;
}

static bool move(const struct machine *machine, const cs_x86_op *target, const cs_x86_op *source,
                 struct instruction *to)
{
    unsigned into = whole_register(machine, target), from = whole_register(machine, source);
    unsigned base = plain_base(machine, target);
    if (base == machine->sp || base == machine->fp)
        return instruction_add(to, EFFECT_STORE, from, base, target->mem.disp);
    if (source->type == X86_OP_MEM)
        return instruction_add(to, EFFECT_LOAD, into, plain_base(machine, source),
                               source->mem.disp);
    return instruction_add(to, EFFECT_ADD, into, from, 0);
}

/* False for an instruction that only clobbers registers. */
static bool find_effects(const struct machine *machine, const cs_insn *decoded,
                         struct instruction *to)
{
    const cs_x86_op *first = decoded->detail->x86.operands, *second = first + 1;
    unsigned target = decoded->detail->x86.op_count ? whole_register(machine, first) : NO_REGISTER;
    switch (decoded->id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFD:
    case X86_INS_PUSHFQ:
        return push(machine, target, to);
    case X86_INS_POP:
    case X86_INS_POPFD:
    case X86_INS_POPFQ:
        return pop(machine, target, to);
    case X86_INS_LEAVE:
        return instruction_add(to, EFFECT_ADD, machine->sp, machine->fp, 0) &&
               pop(machine, machine->fp, to);
    case X86_INS_MOV:
        return move(machine, first, second, to);
    case X86_INS_LEA:
        return instruction_add(to, EFFECT_ADD, target, plain_base(machine, second),
                               second->mem.disp);
    case X86_INS_ADD:
    case X86_INS_SUB:
        return second->type == X86_OP_IMM &&
               instruction_add(to, EFFECT_ADD, target, target,
                               immediate(machine, second) * (decoded->id == X86_INS_ADD ? 1 : -1));
    case X86_INS_XOR:
        return first->type == X86_OP_REG && second->type == X86_OP_REG && first->size >= 4 &&
               first->reg == second->reg &&
               instruction_add(to, EFFECT_ADD, family_of(machine, first->reg), FLOW_ZERO, 0);
    default:
        return false;
    }
}

static void find_clobbers(const struct decoder *decoder, struct instruction *to)
{
    cs_regs read, written;
    uint8_t read_count, count = 0;
    decoder->library.regs_access(decoder->handle, decoder->decoded, read, &read_count, written,
                                 &count);
    for (unsigned i = 0; i < count; i++)
        instruction_clobber(to, family_of(decoder->machine, written[i]));
}

static enum control jump_through(const struct machine *machine, const cs_x86_op *operand,
                                 struct instruction *to)
{
    to->via = whole_register(machine, operand);
    bool is_through_got = operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP;
    return is_through_got ? CONTROL_RETURNS : CONTROL_JUMPS_INDIRECTLY;
}

static enum control find_control(const struct machine *machine, const cs_insn *decoded,
                                 struct instruction *to)
{
    const cs_detail *detail = decoded->detail;
    const cs_x86_op *operand = detail->x86.operands;
    if (memchr(detail->groups, X86_GRP_BRANCH_RELATIVE, detail->groups_count))
        to->target_elf_addr = operand->imm;
    switch (decoded->id) {
    case X86_INS_CALL:
        if (to->target_elf_addr != decoded->address + decoded->size)
            return CONTROL_CALLS;
        to->target_elf_addr = 0; /* 32-bit code learns its own address so */
        push(machine, NO_REGISTER, to);
        return CONTROL_GOES_ON;
    case X86_INS_JMP:
        return to->target_elf_addr ? CONTROL_JUMPS : jump_through(machine, operand, to);
    case X86_INS_RET:
        to->popped_bytes = detail->x86.op_count ? (uint16_t)operand->imm : 0;
        return CONTROL_RETURNS;
    case X86_INS_NOP:
        return CONTROL_PADS;
    case X86_INS_SYSCALL:
    case X86_INS_INT:
        return CONTROL_ENTERS_KERNEL;
    case X86_INS_HLT:
    case X86_INS_UD2:
    case X86_INS_INT3:
        return CONTROL_STOPS;
    default:
        return to->target_elf_addr ? CONTROL_BRANCHES : CONTROL_GOES_ON;
    }
}

/* Vector instructions, which are most of hand-written code, make no frames. */
static void decode(struct decoder *decoder, struct cursor code, uint64_t elf_addr,
                   struct instruction *to)
{
    if ((to->size = x86_vector_instruction_size(code)))
        return;
    bool is_filler = !*code.next && (cursor_left(&code) == 1 || !code.next[1]);
    if (is_filler || !decoder_run(decoder, code, elf_addr)) {
        *to = (struct instruction){.size = 1, .control = CONTROL_STOPS};
        return;
    }
    to->size = decoder->decoded->size;
    to->control = find_control(decoder->machine, decoder->decoded, to);
    if (to->control != CONTROL_GOES_ON || to->effect_count)
        return;
    const struct effect *effect = to->effects;
    if (!find_effects(decoder->machine, decoder->decoded, to))
        find_clobbers(decoder, to);
    else if (effect->kind == EFFECT_ADD && effect->value == effect->base && !effect->offset)
        to->control = CONTROL_PADS; /* lea 0(%esi),%esi */
}

const struct instruction_set INSTRUCTIONS_X86_64 = {CS_ARCH_X86, CS_MODE_64, decode};
const struct instruction_set INSTRUCTIONS_X86 = {CS_ARCH_X86, CS_MODE_32, decode};
