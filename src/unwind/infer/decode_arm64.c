#include "unwind/infer/instruction.h"

enum { FP = 29, LR = 30, SP = 31, WORD_BYTES = 8, INSTRUCTION_BYTES = 4 };

static unsigned whole_register(unsigned name)
{
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
        return name - ARM64_REG_X0;
    return name == ARM64_REG_X29   ? FP
           : name == ARM64_REG_X30 ? LR
           : name == ARM64_REG_SP  ? SP
                                   : NO_REGISTER;
}

static unsigned whole(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? whole_register(operand->reg) : NO_REGISTER;
}

static unsigned whole_or_half(const cs_arm64_op *operand)
{
    bool is_half = operand->type == ARM64_OP_REG && operand->reg >= ARM64_REG_W0 &&
                   operand->reg <= ARM64_REG_W30;
    return is_half ? operand->reg - ARM64_REG_W0 : whole(operand);
}

static int64_t immediate(const cs_arm64_op *operand)
{
    return (int64_t)((uint64_t)operand->imm << operand->shift.value);
}

static bool add(const cs_arm64_op *operands, int sign, struct instruction *to)
{
    unsigned target = whole(&operands[0]), base = whole(&operands[1]), addend = whole(&operands[2]);
    if (operands[2].type == ARM64_OP_IMM)
        return instruction_add(to, EFFECT_ADD, target, base, sign * immediate(&operands[2]));
    if (addend == NO_REGISTER || operands[2].shift.value ||
        !instruction_add(to, EFFECT_ADD_REGISTER, target, base, sign))
        return false;
    to->effects[0].addend = addend;
    return true;
}

static bool move(const cs_arm64_op *operands, struct instruction *to)
{
    if (operands[1].type == ARM64_OP_IMM)
        return instruction_add(to, EFFECT_ADD, whole_or_half(&operands[0]), FLOW_ZERO,
                               immediate(&operands[1]));
    return instruction_add(to, EFFECT_ADD, whole(&operands[0]), whole(&operands[1]), 0);
}

/* Any load or store: registers, an address, and perhaps what is added to its base afterwards. */
static void access_memory(const cs_insn *decoded, const cs_arm64_op *address,
                          struct instruction *to)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    const cs_arm64_op *first = detail->operands, *after = address + 1;
    unsigned base = whole_register(address->mem.base), id = decoded->id;
    bool loads = decoded->mnemonic[0] == 'l';
    bool is_plain = !address->mem.index &&
                    (id == ARM64_INS_LDP || id == ARM64_INS_LDR || id == ARM64_INS_LDUR ||
                     ((id == ARM64_INS_STP || id == ARM64_INS_STR || id == ARM64_INS_STUR) &&
                      (base == SP || base == FP)));
    for (int i = 0, count = (int)(address - first); i < count; i++) {
        int at = whole(first) == base ? count - 1 - i : i; /* the base is replaced last */
        bool is_followed =
            is_plain && instruction_add(to, loads ? EFFECT_LOAD : EFFECT_STORE, whole(first + at),
                                        base, address->mem.disp + (int64_t)at * WORD_BYTES);
        if (loads && !is_followed)
            instruction_clobber(to, whole_or_half(first + at));
    }
    bool adds_after = after < first + detail->op_count;
    if (adds_after && after->type != ARM64_OP_IMM)
        instruction_clobber(to, base);
    else if (adds_after || detail->writeback)
        instruction_add(to, EFFECT_ADD, base, base, adds_after ? after->imm : address->mem.disp);
}

/* False for an instruction that only clobbers its first operand. */
static bool find_effects(const cs_insn *decoded, struct instruction *to)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    for (unsigned i = 0; i < detail->op_count; i++) {
        if (detail->operands[i].type == ARM64_OP_MEM) {
            access_memory(decoded, &detail->operands[i], to);
            return true;
        }
    }
    switch (decoded->id) {
    case ARM64_INS_ADD:
    case ARM64_INS_SUB:
        return detail->op_count == 3 &&
               add(detail->operands, decoded->id == ARM64_INS_ADD ? 1 : -1, to);
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
        return move(detail->operands, to);
    case ARM64_INS_CMP:
    case ARM64_INS_CMN:
    case ARM64_INS_CCMP:
    case ARM64_INS_CCMN:
    case ARM64_INS_TST:
        return true;
    default:
        return !detail->op_count;
    }
}

static enum control find_control(const cs_insn *decoded, struct instruction *to)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    switch (decoded->id) {
    case ARM64_INS_B:
    case ARM64_INS_BL:
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        to->target_elf_addr = detail->operands[detail->op_count - 1].imm;
        if (decoded->id == ARM64_INS_BL)
            return CONTROL_CALLS;
        return decoded->id == ARM64_INS_B && !detail->cc ? CONTROL_JUMPS : CONTROL_BRANCHES;
    case ARM64_INS_BLR:
        return CONTROL_CALLS;
    case ARM64_INS_BR: /* x17 is the PLT's */
        to->via = whole(detail->operands) == 17 ? LR : whole(detail->operands);
        return to->via == LR ? CONTROL_RETURNS : CONTROL_JUMPS_INDIRECTLY;
    case ARM64_INS_RET:
        to->via = detail->op_count ? whole(detail->operands) : LR;
        return CONTROL_RETURNS;
    case ARM64_INS_NOP:
        return CONTROL_PADS;
    case ARM64_INS_SVC:
        return CONTROL_ENTERS_KERNEL;
    case ARM64_INS_BRK:
    case ARM64_INS_HLT:
        return CONTROL_STOPS;
    default:
        return CONTROL_GOES_ON;
    }
}

/* Capstone 4 knows nothing past Armv8.0. */
static void decode_newer(uint32_t word, struct instruction *to)
{
    if (word >> 16 == 0) /* udf */
        to->control = CONTROL_STOPS;
    else if ((word & 0xfffffbff) == 0xd65f0bff) /* retaa, retab */
        to->control = CONTROL_RETURNS;
    else if ((word & 0xfedff800) == 0xd61f0800) /* braa, blraa and their kin */
        to->control = bits_of(word, 21, 1) ? CONTROL_CALLS : CONTROL_JUMPS_INDIRECTLY;
    else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
        instruction_clobber(to, bits_of(word, 0, 5));
}

static void decode(struct decoder *decoder, struct cursor code, uint64_t elf_addr,
                   struct instruction *to)
{
    const cs_insn *decoded = decoder->decoded;
    to->size = INSTRUCTION_BYTES;
    if (!decoder_run(decoder, code, elf_addr))
        decode_newer(cursor_u32(&code), to);
    else if ((to->control = find_control(decoded, to)) == CONTROL_GOES_ON &&
             !find_effects(decoded, to))
        instruction_clobber(to, whole_or_half(decoded->detail->arm64.operands));
    if (to->control == CONTROL_CALLS)
        instruction_clobber(to, LR);
}

const struct instruction_set INSTRUCTIONS_ARM64 = {CS_ARCH_ARM64, CS_MODE_ARM, decode};
