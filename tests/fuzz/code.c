/* What is read from code files: ELF, debug information, JIT maps, symbols' names, and source text.
 */
#include "base/numbers.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"
#include "elf/usdt.h"
#include "format/common/disassembly.h"
#include "fuzz/targets.h"
#include "process/dso_unwind.h"
#include "record/gdb/exception_returns.h"
#include "record/gdb/image/memory_map.h"
#include "runtime/jit/jit_rules.h"
#include "runtime/registry.h"
#include "support/c/unit.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/source/source_text.h"
#include "unwind/arch/machines.h"

#include <elf.h>
#include <limits.h>

#define ELF_PATH "input.elf"
enum { PLACES = 24 };

static void name_around(struct binary *binary, struct code_region code)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    module_id module = profile_intern_module(profile, (struct module){0});
    location_id ids[PLACES];
    for (uint64_t i = 0; i < PLACES; i++) {
        struct location location = {code.start + (code.end - code.start) / PLACES * i, module,
                                    .flags = LOCATION_HAS_ADDRESS};
        ids[i] = profile_intern_location(profile, location);
    }
    struct location_batch batch = {module, ids, PLACES};
    symbolize_user_code(profile, batch, binary, code.table, SYMBOLIZE_FUNCTIONS, NULL);
    symbolize_user_code(profile, batch, binary, code.table, SYMBOLIZE_LINES, NULL);
    symbols_find(binary_symbols(binary), "main", NULL);
    binary_symbol_value(binary, "sink", &(struct binary_range){0});
    SCOPED(buffer) name = {0};
    binary_name_variable(binary, 0x4010, &name);
    struct usdt_reader reader = usdt_reader_of(binary);
    for (struct usdt_probe probe; usdt_next(&reader, &probe);)
        buffer_printf(&name, "%s:%s", probe.provider, probe.name);
}

/* As if there were samples at two addresses. */
static void disassemble_at(struct binary *binary, uint64_t first, uint64_t second)
{
    struct tally_row spots[] = {{.key.low = MIN(first, second)}, {.key.low = MAX(first, second)}};
    struct annotation annotation = {.addresses.rows = {.items = spots, .count = COUNT_OF(spots)},
                                    .has_lines = true};
    SCOPED(disassembly) code = {&annotation, binary};
    if (!disassembly_init(&code, NULL, NULL))
        return;
    annotation.profile = code.names;
    annotation.function = disassembly_frame(&code, 0)->function;
    for (size_t i = 0; i < code.instructions.count; i++)
        disassembly_shows(&code, i);
}

/* As a file, since debug information is not read from memory. */
static struct binary *open_elf(struct cursor in)
{
    fuzz_put_file(ELF_PATH, in);
    return binary_open(ELF_PATH, NULL, NULL);
}

void fuzz_elf(struct cursor in)
{
    fuzz_vdso32(in);
    AUTO(binary) *binary = open_elf(in);
    /* Walks read many small pieces, which is slow in a file. */
    AUTO(binary) *copy = binary_from_memory("copy", in.next, cursor_left(&in), NULL, NULL);
    AUTO(memory_map) *image = memory_map_open(ELF_PATH, NULL);
    require(!image || memory_map_ram_end(image, 0x20000000) >= 0x20000000);
    SCOPED(exception_returns) returns = {0};
    require(!image || exception_returns_find(&returns, image));
    if (!binary || !copy)
        return;
    AUTO(unwind_table) *table = dso_unwind_table_new(copy, NULL);
    require(table);
    unwind_table_extend(table, runtimes_extend(copy));
    const struct binary_facts *facts = binary_facts(binary);
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        struct code_region code = {segment->address, segment->address + segment->memory_size, 0,
                                   table};
        uint64_t load_bias;
        binary_load_bias(binary, 0x10000, 4096, segment->file_offset, &load_bias);
        if (segment->executable && code.end > code.start) {
            fuzz_walk_around(facts->arch, code);
            name_around(binary, code);
            uint64_t entry = facts->entry ? facts->entry : code.start;
            disassemble_at(binary, entry, entry + PLACES);
            fuzz_mapped_code(binary, entry);
            return;
        }
    }
}

/* Each part is a section's name, a NUL, and its bytes, so that none has to keep its size. An empty
 * part ends the file. */
static void write_elf(struct buffer *file, struct cursor *in, struct code_region code)
{
    SCOPED(buffer) headers = {0}, names = {0};
    buffer_put(file, (uint8_t[sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr)]){0},
               sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr));
    buffer_put(&names, "\0.text", sizeof "\0.text");
    Elf64_Shdr first[] = {
        {0}, {1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, code.start, 0, code.end - code.start}};
    buffer_put(&headers, first, sizeof first);
    for (struct cursor part; part = fuzz_next_part(in), cursor_left(&part);) {
        const char *name = cursor_string(&part);
        Elf64_Shdr header = {(Elf64_Word)names.size,
                             text_starts_with(name, ".note") ? SHT_NOTE : SHT_PROGBITS,
                             .sh_offset = file->size, .sh_size = cursor_left(&part)};
        buffer_put(&headers, &header, sizeof header);
        buffer_put(&names, name, strlen(name) + 1);
        buffer_put(file, part.next, cursor_left(&part));
    }
    Elf64_Shdr last = {0, SHT_STRTAB, .sh_offset = file->size, .sh_size = names.size};
    Elf64_Half count = (Elf64_Half)(headers.size / sizeof last + 1);
    buffer_put(file, names.bytes, names.size);
    while (file->size % 8 || file->size < code.end - code.start)
        buffer_put_uint(file, 0, 1);
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
    } front = {{ELFMAG "\2\1\1", ET_EXEC, EM_X86_64, EV_CURRENT, code.start, sizeof front.header,
                file->size, 0, sizeof front.header, sizeof front.segment, 1, sizeof last, count,
                count - 1},
               {PT_LOAD, PF_R | PF_X, 0, code.start, code.start, code.end - code.start,
                code.end - code.start}};
    memcpy(file->bytes, &front, sizeof front);
    buffer_put(file, headers.bytes, headers.size);
    buffer_put(file, &last, sizeof last);
}

static void put_beside_elf(const char *ending, const struct buffer *file)
{
    char real[PATH_MAX];
    SCOPED(buffer) path = {0};
    require(realpath(ELF_PATH, real));
    buffer_printf(&path, "%s%s", real, ending);
    fuzz_put_file(buffer_text(&path), cursor_over(file->bytes, file->size));
}

/* A binary, then a file that stands for its .dwo file, its package, or dwz's common file. */
void fuzz_dwarf(struct cursor in)
{
    const struct code_region code = {0x1000, 0x1100};
    SCOPED(buffer) file = {0}, other = {0};
    write_elf(&file, &in, code);
    write_elf(&other, &in, code);
    AUTO(binary) *binary = open_elf(cursor_over(file.bytes, file.size));
    require(binary);
    put_beside_elf(".dwp", &other);
    name_around(binary, code);
}

static struct frame_state frame_at(uint64_t pc)
{
    struct frame_state frame = {machine_of(ARCH_X86_64), .regs.arch = ARCH_X86_64};
    unwind_regs_set(&frame.regs, UNWIND_PC, pc);
    return frame;
}

/* A perf map, a jitdump, and live code that neither knows. */
void fuzz_jit(struct cursor in)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO(profile) *profile = profile_new(NULL);
    jit_attach(jit, JIT_PERF_MAP, fuzz_file(fuzz_next_part(&in)), "map");
    jit_attach(jit, JIT_DUMP, fuzz_file(fuzz_next_part(&in)), "dump");
    jit_refresh(jit, 100, NULL);
    jit_refresh(jit, 200, NULL);
    SCOPED(jit_rules) rules = {0};
    struct frame_state frame = frame_at(0x1000);
    fuzz_put_memory(0x1000, in);
    if (cursor_left(&in))
        jit_inferred_row(&rules, FUZZ_PID, &frame);
    for (uint64_t address = 0x1000; address < 0x1400; address += 0x10) {
        struct jit_code code;
        if (jit_find(jit, address, (int64_t)address, &code)) {
            require(address - code.start < code.size);
            symbolize_jit_code(profile, 0, &code);
            frame = frame_at(address);
            if (code.eh_frame)
                jit_recorded_row(&rules, &code, &frame);
        }
    }
}

void fuzz_names(struct cursor in)
{
    SCOPED(buffer) name = {0};
    SCOPED(buffer) whole = {0};
    SCOPED(buffer) shown = {0};
    require(name_length_without_clone(fuzz_text(&name, in)) <= name.size);
    demangle(&whole, buffer_text(&name));
    for (enum name_detail detail = DETAIL_LEAST; detail <= DETAIL_WHOLE; detail++)
        name_shorten(&shown, buffer_text(&whole), detail);
    demangle_ada(&shown, buffer_text(&name));
}

void fuzz_source(struct cursor in)
{
    fuzz_put_file("source.c", in);
    const struct code_search places = {.source_dirs = {(const char *[]){"."}, 1}};
    SCOPED(source_file) file = {0};
    require(source_file_init(&file, "/a/source.c", 0, &places, &(struct source_vouchers){0}, NULL));
    for (uint32_t line = 1; line <= file.lines.count; line++)
        require(!strchr(source_file_line(&file, line), '\n'));
}
