#include "process/dso_unwind.h"

#include "base/cursor.h"
#include "base/numbers.h"
#include "elf/binary.h"
#include "elf/file/arm_attributes.h"

struct unwind_bytes dso_unwind_section(struct binary *binary, const char *name)
{
    struct binary_bytes found = binary_section(binary, name);
    return (struct unwind_bytes){found.bytes, found.size, found.address};
}

static size_t read_code(void *binary, uint64_t elf_addr, void *to, size_t size)
{
    return binary_read(binary, elf_addr, to, size);
}

static struct unwind_bytes load_debug_frame(void *binary)
{
    return dso_unwind_section(binary, ".debug_frame");
}

static const char *symbol_at(void *binary, uint64_t elf_addr, struct unwind_range *range)
{
    const struct symbols *symbols = binary_symbols(binary);
    const struct symbol *symbol = symbols_at(symbols, elf_addr);
    if (!symbol)
        return NULL;
    *range = (struct unwind_range){symbol->address, symbol->address + symbol->size};
    return symbol_name(symbols, symbol);
}

static bool is_arm_state(void *binary, uint64_t elf_addr)
{
    const struct symbol *symbol = symbols_at(binary_symbols(binary), elf_addr);
    return !symbol || !symbol->is_thumb;
}

static void lack_memory(void *binary)
{
    binary_lacks_memory(binary);
}

static void lack_decoder(void *binary, const char *why)
{
    binary_report(binary, "%s has code without unwind tables, whose callers may be missing: %s",
                  binary_facts(binary)->path, why);
}

/* A Cortex-M's vector table begins with a stack pointer and the Thumb address of the reset code. */
static bool read_reset_vector(const struct binary *binary, uint64_t table_addr, uint64_t *reset)
{
    uint8_t bytes[8];
    struct cursor in = cursor_over(bytes, binary_read(binary, table_addr, bytes, sizeof bytes));
    uint32_t sp = cursor_u32(&in), vector = cursor_u32(&in);
    const struct segment *code = binary_segment_at(binary, vector);
    if (in.failed || sp == 0 || sp % 4 != 0 || vector % 2 == 0 || !code || !code->executable)
        return false;
    *reset = vector - 1;
    return true;
}

bool dso_find_vector_table(const struct binary *binary, uint64_t *table_addr)
{
    static const char *const SECTIONS[] = {".isr_vector", ".vector_table", ".vectors", "rom_start",
                                           ".text"};
    struct binary_range table;
    uint64_t reset;
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        if (binary_find_section(binary, SECTIONS[i], &table) &&
            read_reset_vector(binary, table.address, &reset)) {
            *table_addr = table.address;
            return true;
        }
    }
    return false;
}

/* A library's entry means nothing, and neither need a Cortex-M's, which the processor ignores. */
static bool find_entry(const struct binary *binary, uint64_t *entry)
{
    const struct binary_facts *facts = binary_facts(binary);
    uint64_t table_addr;
    if (facts->arch == ARCH_ARM && !facts->has_interpreter &&
        dso_find_vector_table(binary, &table_addr))
        return read_reset_vector(binary, table_addr, entry);
    *entry = facts->entry;
    return facts->is_program;
}

struct unwind_table *dso_unwind_table_new(struct binary *binary, struct error *err)
{
    const struct binary_facts *facts = binary_facts(binary);
    bool is_x32 = facts->arch == ARCH_X86_64 && facts->pointer_size == 4;
    if (facts->big_endian || is_x32)
        return unwind_table_new(&(struct unwind_source){.arch = ARCH_UNKNOWN}, err);
    struct unwind_source source = {
        .arch = facts->arch,
        .eh_frame_hdr = dso_unwind_section(binary, ".eh_frame_hdr"),
        .eh_frame = dso_unwind_section(binary, ".eh_frame"),
        .arm_exidx = dso_unwind_section(binary, ".ARM.exidx"),
        .stubs = {dso_unwind_section(binary, ".plt"), dso_unwind_section(binary, ".plt.sec"),
                  dso_unwind_section(binary, ".plt.got"), dso_unwind_section(binary, ".iplt")},
        .context = binary,
        .read = read_code,
        .load_debug_frame = load_debug_frame,
        .symbol_at = symbol_at,
        .is_arm_state = elf_file_has_arm_state(binary_file(binary)) ? is_arm_state : NULL,
        .lack_memory = lack_memory,
        .lack_decoder = lack_decoder,
    };
    source.has_entry = find_entry(binary, &source.entry_elf_addr);
    return unwind_table_new(&source, err);
}
