/* RISC-V firmware, RV32 and RV64. */
#include <dwarf.h>

#include "base/numbers.h"
#include "unwind/arch/machines.h"
#include "unwind/infer/flow.h"

enum { ZERO, RA, SP, T0 = 5, FP = 8 };
enum { LOAD = 0x03, ADD_IMMEDIATE = 0x13, STORE = 0x23, BRANCH = 0x63, JALR = 0x67, JAL = 0x6f };
enum { MRET = 0x30200073, LONGEST_HANDLER_BYTES = 64 * 1024 };

static const struct register_name NAMES[] = {
    {"zero", 0}, {"ra", 1},  {"sp", 2},   {"gp", 3},         {"tp", 4},
    {"t0", 5},   {"t1", 6},  {"t2", 7},   {"fp", 8},         {"s0", 8},
    {"s1", 9},   {"a0", 10}, {"a1", 11},  {"a2", 12},        {"a3", 13},
    {"a4", 14},  {"a5", 15}, {"a6", 16},  {"a7", 17},        {"s2", 18},
    {"s3", 19},  {"s4", 20}, {"s5", 21},  {"s6", 22},        {"s7", 23},
    {"s8", 24},  {"s9", 25}, {"s10", 26}, {"s11", 27},       {"t3", 28},
    {"t4", 29},  {"t5", 30}, {"t6", 31},  {"pc", UNWIND_PC}, {"mepc", UNWIND_MEPC},
    {0},
};

/* An instruction of either length, as far as it bears on the stack. */
struct instruction {
    enum { OTHER, ADDS, LOADS, STORES, JUMPS, JUMPS_TO_REGISTER, ENDS_TRAP } kind;
    unsigned target; /* the register that it writes, or ZERO */
    unsigned source;
    int64_t offset; /* for LOADS and STORES, from sp */
};

static int64_t compressed_jump_distance(uint32_t half)
{
    return sign_extend(bits_of(half, 12, 1) << 11 | bits_of(half, 8, 1) << 10 |
                           bits_of(half, 9, 2) << 8 | bits_of(half, 6, 1) << 7 |
                           bits_of(half, 7, 1) << 6 | bits_of(half, 2, 1) << 5 |
                           bits_of(half, 11, 1) << 4 | bits_of(half, 3, 3) << 1,
                       12);
}

static int64_t compressed_stack_change(uint32_t half)
{
    return sign_extend(bits_of(half, 12, 1) << 9 | bits_of(half, 3, 2) << 7 |
                           bits_of(half, 5, 1) << 6 | bits_of(half, 2, 1) << 5 |
                           bits_of(half, 6, 1) << 4,
                       10);
}

/* By quadrant and function, as two octal digits. */
static struct instruction decode_compressed(uint32_t half, bool is_rv64)
{
    unsigned first = bits_of(half, 7, 5), second = bits_of(half, 2, 5), flag = bits_of(half, 12, 1);
    switch (bits_of(half, 0, 2) << 3 | bits_of(half, 13, 3)) {
    case 010: /* c.addi */
        return (struct instruction){ADDS, first, first, sign_extend(flag << 5 | second, 6)};
    case 011: /* c.addiw on RV64, c.jal on RV32 */
        if (is_rv64)
            return (struct instruction){OTHER, first};
        return (struct instruction){JUMPS, RA, .offset = compressed_jump_distance(half)};
    case 013: /* c.addi16sp, c.lui */
        return (struct instruction){first == SP ? ADDS : OTHER, first, SP,
                                    compressed_stack_change(half)};
    case 015: /* c.j */
        return (struct instruction){JUMPS, .offset = compressed_jump_distance(half)};
    case 022: /* c.lwsp */
        return (struct instruction){is_rv64 ? OTHER : LOADS, first, SP,
                                    (second & 3) << 6 | flag << 5 | (second & 28)};
    case 023: /* c.ldsp; on RV32 it is the FPU's */
        if (!is_rv64)
            return (struct instruction){OTHER};
        return (struct instruction){LOADS, first, SP,
                                    (second & 7) << 6 | flag << 5 | (second & 24)};
    case 024: /* c.jr, c.jalr, c.mv, c.add */
        if (second == ZERO)
            return (struct instruction){JUMPS_TO_REGISTER, flag ? RA : ZERO, first};
        return (struct instruction){flag ? OTHER : ADDS, first, second};
    case 026: /* c.swsp */
        return (struct instruction){is_rv64 ? OTHER : STORES, ZERO, second,
                                    (first & 3) << 6 | flag << 5 | (first & 28)};
    case 027: /* c.sdsp */
        return (struct instruction){is_rv64 ? STORES : OTHER, ZERO, second,
                                    (first & 7) << 6 | flag << 5 | (first & 24)};
    default:
        return (struct instruction){OTHER};
    }
}

static struct instruction decode_full(uint32_t word, bool is_rv64)
{
    unsigned target = bits_of(word, 7, 5), source = bits_of(word, 15, 5);
    unsigned function = bits_of(word, 12, 3);
    bool is_stack_word = source == SP && function == (is_rv64 ? 3 : 2);
    int64_t offset = sign_extend(word >> 20, 12);
    switch (bits_of(word, 0, 7)) {
    case ADD_IMMEDIATE:
        return (struct instruction){function == 0 ? ADDS : OTHER, target, source, offset};
    case LOAD:
        return (struct instruction){is_stack_word ? LOADS : OTHER, target, SP, offset};
    case STORE:
        return (struct instruction){is_stack_word ? STORES : OTHER, ZERO, bits_of(word, 20, 5),
                                    sign_extend(word >> 25 << 5 | target, 12)};
    case BRANCH:
        return (struct instruction){OTHER};
    case JALR:
        return (struct instruction){JUMPS_TO_REGISTER, target, source};
    case JAL:
        offset = sign_extend(word >> 31 << 20 | bits_of(word, 12, 8) << 12 |
                                 bits_of(word, 20, 1) << 11 | bits_of(word, 21, 10) << 1,
                             21);
        return (struct instruction){JUMPS, target, .offset = offset};
    default:
        return (struct instruction){word == MRET ? ENDS_TRAP : OTHER, target};
    }
}

static struct instruction decode(const struct unwind_source *code, struct cursor *in)
{
    bool is_rv64 = code->arch == ARCH_RISCV64;
    uint32_t half = cursor_u16(in);
    if (bits_of(half, 0, 2) != 3)
        return decode_compressed(half, is_rv64);
    return decode_full(half | (uint32_t)cursor_u16(in) << 16, is_rv64);
}

static const struct machine *machine_for(const struct unwind_source *code)
{
    return code->arch == ARCH_RISCV64 ? &MACHINE_RISCV64 : &MACHINE_RISCV32;
}

static uint64_t add_to_address(const struct unwind_source *code, uint64_t elf_addr,
                               int64_t distance)
{
    uint64_t sum = elf_addr + (uint64_t)distance;
    return code->arch == ARCH_RISCV64 ? sum : (uint32_t)sum;
}

static struct call_site call_before(const struct unwind_source *code, uint64_t return_elf_addr)
{
    for (unsigned size = 4; size >= 2; size -= 2) {
        uint64_t elf_addr = return_elf_addr - size;
        struct code_buffer buffer;
        struct cursor in = code_at(code, elf_addr, &buffer);
        struct instruction call = decode(code, &in);
        if (in.failed && size == 2) /* without the code, believe the stack */
            return (struct call_site){.is_call = true};
        if (cursor_offset(&in) == size && call.target != ZERO &&
            (call.kind == JUMPS || call.kind == JUMPS_TO_REGISTER))
            return (struct call_site){true, call.kind == JUMPS,
                                      add_to_address(code, elf_addr, call.offset)};
    }
    return (struct call_site){0};
}

/* A handler's rules are those of an ordinary function. Only its way of returning tells. */
static bool is_trap_handler(const struct unwind_source *code, struct unwind_range function)
{
    uint64_t end = MIN(function.end, function.start + LONGEST_HANDLER_BYTES);
    for (uint64_t elf_addr = function.start; elf_addr < end;) {
        struct code_buffer buffer;
        struct cursor in = code_at(code, elf_addr, &buffer);
        do {
            if (decode(code, &in).kind == ENDS_TRAP)
                return true;
        } while (cursor_left(&in) >= 4 && elf_addr + cursor_offset(&in) < end);
        if (in.failed)
            break;
        elf_addr += cursor_offset(&in);
    }
    return false;
}

static void apply(struct flow *flow, struct instruction instruction)
{
    if (instruction.kind == STORES)
        flow_store(flow, instruction.source, SP, instruction.offset);
    else if (instruction.kind == LOADS)
        flow_load(flow, instruction.target, SP, instruction.offset);
    else if (instruction.kind == ADDS)
        flow_add(flow, instruction.target, instruction.source, instruction.offset);
    else
        flow_forget(flow, instruction.target);
}

/* Follows the code to its return, over calls, and taking no branch that has a condition. */
static enum row_kind follow(const struct unwind_source *code, uint64_t elf_addr, struct flow *flow)
{
    for (unsigned count = 0; count < FLOW_MOST_INSTRUCTIONS; count++) {
        struct code_buffer buffer;
        struct cursor in = code_at(code, elf_addr, &buffer);
        struct instruction instruction = decode(code, &in);
        bool leaves = instruction.target == ZERO;
        if (in.failed)
            break;
        if (instruction.kind == ENDS_TRAP)
            return ROW_TRAP;
        if (instruction.kind == JUMPS_TO_REGISTER && leaves)
            return instruction.source == RA ? ROW_CALL : ROW_NONE;
        apply(flow, instruction);
        bool jumps = instruction.kind == JUMPS && leaves;
        elf_addr = add_to_address(code, elf_addr,
                                  jumps ? instruction.offset : (int64_t)cursor_offset(&in));
    }
    return ROW_NONE;
}

/* Trap entries are often assembly without rules. */
static bool infer(const struct unwind_source *code, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row)
{
    struct flow flow;
    struct unwind_row reached;
    flow_init(&flow, machine_for(code));
    if (is_return)
        flow_forget(&flow, RA);
    machine_entry_row(machine_for(code), &reached);
    reached.kind = follow(code, elf_addr, &flow);
    if (reached.kind == ROW_NONE || !flow_row(&flow, &reached, row))
        return false;
    row->guessed = true;
    return true;
}

static bool is_restoring_routine(const struct unwind_source *code, uint64_t elf_addr)
{
    static const char PREFIX[] = "__riscv_restore_";
    struct unwind_range range;
    const char *name = source_symbol(code, elf_addr, &range);
    return name && strncmp(name, PREFIX, sizeof PREFIX - 1) == 0;
}

/* The routine that saves registers makes the largest frame, then gives back as much as t1 says. */
static bool follows_shrinking(const struct unwind_source *code, uint64_t elf_addr,
                              struct value_rule *cfa)
{
    static const uint8_t CFA_32[] = {DW_OP_breg2, 64 | 0x80, 0, DW_OP_breg6, 0, DW_OP_plus};
    static const uint8_t CFA_64[] = {DW_OP_breg2, 112 | 0x80, 0, DW_OP_breg6, 0, DW_OP_minus};
    bool is_rv64 = code->arch == ARCH_RISCV64;
    if (is_rv64
            ? !CODE_IS(code, elf_addr - 2, "\x1a\x91") &&          /* add sp, sp, t1 */
                  !CODE_IS(code, elf_addr - 4, "\x33\x01\x61\x00") /* the same, not compressed */
            : !CODE_IS(code, elf_addr - 4, "\x33\x01\x61\x40"))    /* sub sp, sp, t1 */
        return false;
    *cfa = (struct value_rule){.kind = VALUE_IS_EXPRESSION,
                               .expression_size = sizeof CFA_32,
                               .expression = is_rv64 ? CFA_64 : CFA_32};
    return true;
}

/* With -msave-restore, libgcc's routines make and remove frames, and the rules are wrong where
 * control passes to them and from them. */
static void correct_for_millicode(const struct unwind_source *code, uint64_t elf_addr,
                                  struct unwind_row *row)
{
    struct code_buffer buffer;
    struct cursor in = code_at(code, elf_addr, &buffer);
    struct instruction next = decode(code, &in);
    struct unwind_row followed;
    if (row->return_register == T0 && follows_shrinking(code, elf_addr, &row->cfa))
        return;
    if (row->return_register == T0 && next.kind == ADDS && next.target == SP) {
        machine_entry_row(machine_for(code), row);
        row->return_register = T0;
    } else if (next.kind == JUMPS_TO_REGISTER && next.target == ZERO && next.source == RA) {
        machine_entry_row(machine_for(code), row);
    } else if (next.kind == JUMPS && next.target == ZERO &&
               is_restoring_routine(code, add_to_address(code, elf_addr, next.offset)) &&
               infer(code, elf_addr, false, &followed)) {
        memcpy(row, &followed, row_size(&followed));
        row->guessed = false;
    }
}

static void correct(const struct unwind_source *code, struct unwind_range function,
                    uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    if (is_trap_handler(code, function))
        row->kind = ROW_TRAP;
    else if (!is_return)
        correct_for_millicode(code, elf_addr, row);
}

#define RISCV_MACHINE(bytes)                                                                    \
    {                                                                                           \
        .word_size = (bytes), .sp = SP, .fp = FP, .link = RA, .dwarf_pc = UNWIND_PC,            \
        .is_firmware = true,                                                                    \
        .frame_record = {.exists = true,                                                        \
                         .ends_frame = true,                                                    \
                         .frame_pointer = -2 * (bytes),                                         \
                         .return_address = -(bytes)},                                           \
        .register_prefix = 'x', .names = NAMES, .call_before = call_before, .correct = correct, \
        .infer = infer,                                                                         \
    }

const struct machine MACHINE_RISCV32 = RISCV_MACHINE(4);
const struct machine MACHINE_RISCV64 = RISCV_MACHINE(8);
