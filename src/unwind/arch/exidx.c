#include "unwind/arch/exidx.h"

#include "base/bsearch.h"
#include "unwind/arch/arm_follower.h"

enum { ENTRY_BYTES = 8, CANNOT_UNWIND = 1, MOST_WORDS = 16, FINISH = 0xb0 };
#define COMPACT_MODEL UINT32_C(0x80000000)

struct program {
    uint8_t bytes[4 * (MOST_WORDS + 1)];
    size_t size;
};

/* Reads an address that is stored as 31 bits of distance from itself. */
static uint32_t read_relative(struct cursor *in, uint64_t start_elf_addr)
{
    uint64_t here = start_elf_addr + cursor_offset(in);
    return here + sign_extend(cursor_u32(in), 31);
}

static uint64_t entry_start(struct unwind_bytes table, struct cursor *in, size_t index)
{
    cursor_seek(in, index * ENTRY_BYTES);
    return read_relative(in, table.elf_addr) & ~1U;
}

/* Leaves the cursor at the entry's second word. */
static bool find_entry(struct unwind_bytes table, uint64_t elf_addr, struct cursor *in)
{
    *in = cursor_over(table.bytes, table.size);
    size_t started =
        COUNT_LEADING(i, cursor_left(in) / ENTRY_BYTES, entry_start(table, in, i) <= elf_addr);
    cursor_seek(in, started * ENTRY_BYTES - 4);
    return started > 0;
}

static void append_low_bytes(struct program *program, uint32_t word, unsigned count)
{
    while (count--)
        program->bytes[program->size++] = word >> count * 8;
}

static bool read_program(struct cursor *in, struct program *program)
{
    uint32_t word = cursor_u32(in);
    unsigned model = bits_of(word, 24, 7), more_words = 0;
    if (!(word & COMPACT_MODEL)) { /* a personality routine; GCC's and LLVM's keep this layout */
        word = cursor_u32(in);
        more_words = word >> 24;
        append_low_bytes(program, word, 3);
    } else if (model == 0) {
        append_low_bytes(program, word, 3);
    } else if (model <= 2) {
        more_words = bits_of(word, 16, 8);
        append_low_bytes(program, word, 2);
    } else {
        return false;
    }
    for (unsigned i = 0; i < more_words && i < MOST_WORDS; i++)
        append_low_bytes(program, cursor_u32(in), 4);
    return !in->failed && more_words <= MOST_WORDS;
}

static bool find_program(const struct unwind_source *source, uint64_t elf_addr,
                         struct program *program)
{
    struct code_buffer buffer;
    struct cursor in;
    if (!find_entry(source->arm_exidx, elf_addr, &in))
        return false;
    struct cursor ahead = in;
    uint32_t word = cursor_u32(&ahead);
    if (word & COMPACT_MODEL)
        in = cursor_slice(&in, 4);
    else
        in = code_at(source, read_relative(&in, source->arm_exidx.elf_addr), &buffer);
    return word != CANNOT_UNWIND && read_program(&in, program);
}

/* Until the program has ended, slots count from the base register. */
static bool pop(struct unwind_row *row, uint32_t mask)
{
    for (unsigned number = 0; number <= ARM_PC; number++) {
        if (mask >> number & 1) {
            row_set(row, number, value_at(row->cfa.offset));
            row->cfa.offset += 4;
        }
    }
    if (mask >> ARM_PC & 1)
        row->return_register = ARM_PC;
    return mask != 0 && !(mask >> ARM_SP & 1);
}

static bool skip(struct unwind_row *row, int64_t bytes)
{
    row->cfa.offset += bytes;
    return true;
}

static bool execute(struct cursor *in, uint8_t opcode, struct unwind_row *row)
{
    switch (opcode) {
    case 0x00 ... 0x3f:
        return skip(row, opcode * 4 + 4);
    case 0x40 ... 0x7f:
        return skip(row, -((opcode & 0x3f) * 4 + 4));
    case 0x80 ... 0x8f:
        return pop(row, (opcode & 0xfU) << 12 | (uint32_t)cursor_u8(in) << 4);
    case 0x90 ... 0x9c:
    case 0x9e:
        row->cfa = value_of_register(opcode & 0xf, 0);
        return row->count == 0;
    case 0xa0 ... 0xaf:
        return pop(row, ((2U << (opcode & 7)) - 1) << 4 | bits_of(opcode, 3, 1) << ARM_LR);
    case 0xb1:
        return pop(row, cursor_u8(in) & 0xf);
    case 0xb2:
        return skip(row, 0x204 + (int64_t)(uint32_t)cursor_uleb(in) * 4);
    case 0xb3: /* the FPU's registers, in four forms */
        return skip(row, (cursor_u8(in) & 0xf) * 8 + 12);
    case 0xb8 ... 0xbf:
        return skip(row, (opcode & 7) * 8 + 12);
    case 0xc8 ... 0xc9:
        return skip(row, (cursor_u8(in) & 0xf) * 8 + 8);
    case 0xd0 ... 0xd7:
        return skip(row, (opcode & 7) * 8 + 8);
    case 0xb4: /* the return address's authentication code */
        return skip(row, 4);
    default:
        return opcode == 0xb5;
    }
}

bool exidx_row_at(const struct machine *machine, const struct unwind_source *source,
                  uint64_t elf_addr, struct unwind_row *row)
{
    struct program program = {0};
    if (!find_program(source, elf_addr, &program))
        return false;
    machine_entry_row(machine, row);
    struct cursor in = cursor_over(program.bytes, program.size);
    for (uint8_t opcode; cursor_left(&in) && (opcode = cursor_u8(&in)) != FINISH;)
        if (!execute(&in, opcode, row))
            return false;
    for (unsigned i = 0; i < row->count; i++)
        row->rules[i].offset -= row->cfa.offset;
    return !in.failed;
}
