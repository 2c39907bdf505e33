#include "pgo/code/function_code.h"

#include <inttypes.h>

#include "base/bsearch.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/file/elf_file.h"

static void find_table_use(const cs_insn *decoded, const x86_op_mem *memory,
                           struct code_instruction *to)
{
    if (decoded->id == X86_INS_LEA && memory->base == X86_REG_RIP) {
        to->table_use = TABLE_ADDRESS;
        to->table = decoded->address + decoded->size + (uint64_t)memory->disp;
        to->table_register = decoded->detail->x86.operands[0].reg;
    } else if (decoded->id != X86_INS_LEA && memory->scale >= 4) {
        to->table_use = memory->scale == 4 ? TABLE_OFFSETS : TABLE_POINTERS;
        to->table = (uint64_t)memory->disp;
        to->table_register = memory->base;
    }
}

static void describe_x86(const cs_insn *decoded, struct code_instruction *to)
{
    const cs_x86 *detail = &decoded->detail->x86;
    bool moves = text_starts_with(decoded->mnemonic, "mov");
    for (const cs_x86_op *op = detail->operands; op < detail->operands + detail->op_count; op++) {
        if (op->type == X86_OP_REG && op->size == 16 && !moves)
            to->work = WORK_FLOAT;
        if (op->type != X86_OP_MEM || decoded->id == X86_INS_NOP)
            continue;
        find_table_use(decoded, &op->mem, to);
        if (decoded->id != X86_INS_LEA && !(moves && op == detail->operands))
            to->work = MAX(to->work, WORK_LOAD);
    }
}

static void describe(const struct decoder *decoder, struct code_instruction *to)
{
    const char *mnemonic = decoder->decoded->mnemonic;
    if (decoder->machine->instructions->arch == CS_ARCH_X86)
        describe_x86(decoder->decoded, to);
    else if (text_starts_with(mnemonic, "ld"))
        to->work = WORK_LOAD;
    else if (*mnemonic == 'f')
        to->work = WORK_FLOAT;
    if (strstr(mnemonic, "div") || strstr(mnemonic, "sqrt"))
        to->work = WORK_DIVIDE;
}

/* Passes the instruction. */
static struct code_instruction decode(struct decoder *decoder, struct cursor *in, uint64_t address)
{
    struct instruction found = {0};
    decoder->decoded->size = 0;
    decoder->machine->instructions->decode(decoder, *in, address, &found);
    cursor_skip(in, MIN(found.size, cursor_left(in)));
    struct code_instruction instruction = {address, found.target_elf_addr,
                                           .control = found.control};
    if (decoder->decoded->size)
        describe(decoder, &instruction);
    else
        instruction.work = WORK_FLOAT; /* the decoder keeps vector instructions from Capstone */
    return instruction;
}

bool function_code_init(struct function_code *code, const struct binary *binary,
                        const struct symbol *symbol, struct decoder *decoder, struct error *err)
{
    *code = (struct function_code){symbol};
    size_t size = MIN(symbol->size, binary_file(binary)->size); /* a damaged one may claim any */
    AUTO_FREE uint8_t *bytes = array_new(size, 1);
    if (!bytes)
        return fail_memory(err);
    struct cursor in = cursor_over(bytes, binary_read(binary, symbol->address, bytes, size));
    if (!cursor_left(&in))
        return fail(err, "%s: cannot read its code at 0x%" PRIx64 "; give a whole copy with --elf",
                    binary_facts(binary)->path, symbol->address);
    while (cursor_left(&in)) {
        uint64_t address = symbol->address + cursor_offset(&in);
        if (!vector_push(&code->instructions, decode(decoder, &in, address)))
            return fail_memory(err);
    }
    return true;
}

void function_code_fini(struct function_code *code)
{
    vector_fini(&code->instructions);
}

uint32_t function_code_holding(const struct function_code *code, uint64_t address)
{
    const struct code_instruction *all = code->instructions.items;
    if (address - code->symbol->address >= code->symbol->size)
        return NO_INSTRUCTION;
    return (uint32_t)COUNT_LEADING(i, code->instructions.count, all[i].address <= address) - 1;
}

uint32_t function_code_at(const struct function_code *code, uint64_t address)
{
    uint32_t found = function_code_holding(code, address);
    return found != NO_INSTRUCTION && code->instructions.items[found].address == address
               ? found
               : NO_INSTRUCTION;
}
