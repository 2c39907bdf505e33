#include "elf/disassemble.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "decode/capstone.h"
#include "elf/symbols/arm_mapping_symbols.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"

struct disassembler {
    struct binary *binary;
    enum arch arch;
    struct mapping_symbols marks;
    csh handle, thumb_handle; /* 0 for none */
    struct capstone library;
};

/* x86 is spelled as objdump and perf spell it. */
static csh open_handle(const struct disassembler *self, cs_arch arch, unsigned mode)
{
    return capstone_open(&self->library, arch, mode, CS_OPT_SYNTAX,
                         arch == CS_ARCH_X86 ? CS_OPT_SYNTAX_ATT : CS_OPT_SYNTAX_DEFAULT);
}

static void open_handles(struct disassembler *self)
{
    const struct binary_facts *facts = binary_facts(self->binary);
    bool is_firmware = !facts->has_interpreter && !facts->position_independent;
    if (self->arch == ARCH_X86_64 || self->arch == ARCH_X86)
        self->handle =
            open_handle(self, CS_ARCH_X86, self->arch == ARCH_X86 ? CS_MODE_32 : CS_MODE_64);
    if (self->arch == ARCH_ARM64)
        self->handle = open_handle(self, CS_ARCH_ARM64, CS_MODE_ARM);
    if (self->arch == ARCH_ARM) {
        self->handle = open_handle(self, CS_ARCH_ARM, CS_MODE_ARM);
        self->thumb_handle =
            open_handle(self, CS_ARCH_ARM, CS_MODE_THUMB | (is_firmware ? CS_MODE_MCLASS : 0));
    }
#if CS_API_MAJOR >= 5
    if (self->arch == ARCH_RISCV32 || self->arch == ARCH_RISCV64)
        self->handle = open_handle(
            self, CS_ARCH_RISCV,
            CS_MODE_RISCVC | (self->arch == ARCH_RISCV32 ? CS_MODE_RISCV32 : CS_MODE_RISCV64));
#endif
}

struct disassembler *disassembler_new(struct binary *binary, const struct monitor *monitor,
                                      struct error *err)
{
    AUTO(disassembler) *self = calloc(1, sizeof *self);
    if (!self)
        return as_null(fail_memory(err));
    self->binary = binary;
    self->arch = binary_facts(binary)->arch;
    if ((self->arch == ARCH_ARM || self->arch == ARCH_ARM64) &&
        !mapping_symbols_init(&self->marks, binary_debug_file(binary)))
        return as_null(fail_memory(err));
    if (!capstone_load(&self->library, err))
        return NULL;
    errno = 0;
    open_handles(self);
    if (errno == ENOMEM)
        return as_null(fail_memory(err));
    if (!self->handle)
        monitor_warn(monitor,
                     "Capstone %d does not know %s, so instructions are shown as bytes; "
                     "match their addresses with `objdump -d`",
                     CS_API_MAJOR, arch_name(self->arch));
    return TAKE(self);
}

void disassembler_free(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    mapping_symbols_fini(&disassembler->marks);
    if (disassembler->handle)
        disassembler->library.close(&disassembler->handle);
    if (disassembler->thumb_handle)
        disassembler->library.close(&disassembler->thumb_handle);
    free(disassembler);
}

static size_t unknown_size(enum arch arch, bool is_thumb, struct cursor in)
{
    if (arch == ARCH_X86_64 || arch == ARCH_X86)
        return MAX(x86_vector_instruction_size(in), 1);
    if (arch == ARCH_RISCV32 || arch == ARCH_RISCV64)
        return (cursor_u8(&in) & 3) == 3 ? 4 : 2;
    return is_thumb && cursor_u16(&in) < 0xe800 ? 2 : 4;
}

/* Of a direct call or jump, which is its last operand; else 0. */
static uint64_t target_of(const cs_insn *instruction)
{
    const char *space = strrchr(instruction->op_str, ' ');
    const char *operand = space && strchr("ct", *instruction->mnemonic) &&
                                  strchr(instruction->mnemonic, 'b') &&
                                  strchr(instruction->mnemonic, 'z')
                              ? space + 1 /* as of Arm's cbz and tbnz */
                              : instruction->op_str;
    operand += *operand == '#';
    char *end;
    uint64_t target = strtoull(operand, &end, 0);
    return end == operand || *end || !strchr("bcjt", *instruction->mnemonic) ? 0 : target;
}

static void put_target(const struct disassembler *self, uint64_t target, const struct symbol *own,
                       struct buffer *to)
{
    const struct symbols *symbols = binary_symbols(self->binary);
    const struct symbol *symbol = symbols_at(symbols, target);
    if (!target || !symbol || (symbol == own && target != own->address))
        return;
    SCOPED(buffer) name = {0};
    demangle(&name, symbol_name(symbols, symbol));
    buffer_put_text(to, " <");
    name_shorten(to, buffer_text(&name), DETAIL_LEAST);
    buffer_put_text(to, ">");
    to->failed |= name.failed;
}

static size_t put_bytes(const uint8_t *bytes, size_t size, struct buffer *to)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(to, "%s0x%02x", i ? ", " : ".byte   ", bytes[i]);
    return size;
}

/* A constant that lies among the instructions. */
static size_t put_data(const struct disassembler *self, uint64_t elf_addr, struct cursor in,
                       struct buffer *to)
{
    size_t size = MIN(4 - elf_addr % 4, cursor_left(&in));
    if (size < 4)
        return put_bytes(in.next, size, to);
    in.big_endian = binary_facts(self->binary)->big_endian;
    buffer_printf(to, ".word   0x%08" PRIx32, cursor_u32(&in));
    return size;
}

size_t disassemble(struct disassembler *disassembler, uint64_t elf_addr, struct buffer *to,
                   uint64_t *target)
{
    uint8_t bytes[LONGEST_INSTRUCTION_BYTES];
    size_t held = binary_read(disassembler->binary, elf_addr, bytes, sizeof bytes);
    uint64_t room;
    char kind = mapping_symbols_at(&disassembler->marks, elf_addr, &room);
    if (kind == 'd')
        return put_data(disassembler, elf_addr, cursor_over(bytes, MIN(held, room)), to);
    const struct symbol *own = symbols_at(binary_symbols(disassembler->binary), elf_addr);
    bool is_thumb = disassembler->arch == ARCH_ARM && (kind ? kind == 't' : !own || own->is_thumb);
    csh handle = is_thumb ? disassembler->thumb_handle : disassembler->handle;
    cs_insn *instruction;
    errno = 0;
    if (held && handle &&
        disassembler->library.disasm(handle, bytes, held, elf_addr, 1, &instruction)) {
        size_t size = instruction->size;
        buffer_printf(to, *instruction->op_str ? "%-7s %s" : "%s%s", instruction->mnemonic,
                      instruction->op_str);
        *target = target_of(instruction);
        put_target(disassembler, *target, own, to);
        disassembler->library.free(instruction, 1);
        return size;
    }
    to->failed |= errno == ENOMEM;
    size_t size = unknown_size(disassembler->arch, is_thumb, cursor_over(bytes, held));
    return put_bytes(bytes, MIN(size, held), to);
}
