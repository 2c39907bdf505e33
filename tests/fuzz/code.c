/* What is read from code files: unwind tables, ELF, JIT maps and symbols' names. */
#include "base/limits.h"
#include "binary/demangle.h"
#include "binary/disassemble.h"
#include "binary/kallsyms.h"
#include "binary/short_name.h"
#include "fuzz/targets.h"
#include "record/probe/image.h"
#include "support/unit.h"
#include "trace/code_rules.h"
#include "trace/naming.h"
#include "unwind/walk.h"

#include <elf.h>

enum { STACK_START = 0x20000000, STACK_WORDS = 128, WALKS = 24 };

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    *region = *(const struct code_region *)context;
    return runtime_addr >= region->start && runtime_addr < region->end;
}

/* Mostly addresses of the code or of the stack, so that walks get somewhere. */
static uint64_t plausible_word(const struct code_region *code, uint64_t *seed)
{
    uint64_t choice = random_below(seed, 8);
    if (choice < 4)
        return code->start + random_below(seed, code->end - code->start);
    if (choice < 7)
        return STACK_START + 8 * random_below(seed, STACK_WORDS);
    return 0xffffffe1 + 4 * random_below(seed, 8); /* a Cortex-M exception's return */
}

static void walk_around(enum arch arch, struct code_region code)
{
    uint64_t seed = 0;
    SCOPED(buffer) words = {0};
    while (words.size < STACK_WORDS * 8)
        buffer_put_uint(&words, plausible_word(&code, &seed), arch_pointer_size(arch));
    const struct stack_memory stack = {STACK_START, words.bytes, words.size};
    const struct unwind_space space = {find_region, &code, 1};
    AUTO(unwinder) *unwinder = unwinder_new(NULL);
    for (int walk = 0; walk < WALKS; walk++) {
        struct unwind_regs regs = {.arch = arch};
        for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++)
            unwind_regs_set(&regs, number, plausible_word(&code, &seed));
        unwind_regs_set_named(&regs, arch == ARCH_X86_64 ? "rsp" : "sp", STACK_START + 64);
        unwind_regs_set(&regs, UNWIND_PC, code.start + random_below(&seed, code.end - code.start));
        require(unwind_stack(unwinder, &regs, &stack, &space)->count <= LIMIT_FRAMES);
        struct unwind_range range;
        uint64_t pc = unwind_regs_pc(&regs);
        require(!unwind_table_function(code.table, pc, &range) ||
                (range.start <= pc && pc < range.end));
        unwind_table_is_outermost(code.table, pc);
    }
}

struct loose_sections {
    struct unwind_bytes text, debug_frame;
};

static struct unwind_bytes next_section(struct cursor *in)
{
    struct cursor part = fuzz_next_part(in);
    uint32_t elf_addr = cursor_u32(&part);
    return (struct unwind_bytes){part.next, cursor_left(&part), elf_addr};
}

static size_t read_text(void *context, uint64_t elf_addr, void *to, size_t size)
{
    const struct unwind_bytes *text = &((const struct loose_sections *)context)->text;
    struct cursor in = cursor_over(text->bytes, text->size);
    cursor_skip(&in, elf_addr - text->elf_addr);
    size = MIN(size, cursor_left(&in));
    cursor_copy(&in, to, size);
    return size;
}

static struct unwind_bytes load_debug_frame(void *context)
{
    return ((const struct loose_sections *)context)->debug_frame;
}

/* The names for which the unwinder makes exceptions take turns. */
static const char *symbol_at(void *context, uint64_t elf_addr, struct unwind_range *range)
{
    (void)context;
    enum { FUNCTION_BYTES = 64 };
    static const char *const NAMES[] = {NULL, "f",      "main",         "__riscv_restore_4",
                                        NULL, "_start", "runtime.clone"};
    range->start = elf_addr - elf_addr % FUNCTION_BYTES;
    range->end = range->start + FUNCTION_BYTES;
    return NAMES[elf_addr / FUNCTION_BYTES % COUNT_OF(NAMES)];
}

/* An architecture, then sections, each with its address before it. */
void fuzz_unwind_tables(struct cursor in)
{
    struct loose_sections loose;
    uint8_t choice = cursor_u8(&in);
    struct unwind_source source = {.arch = choice % 16 % ARCH_COUNT,
                                   .has_go_runtime = choice & 16,
                                   .symbol_at = choice & 32 ? NULL : symbol_at,
                                   .context = &loose,
                                   .read = read_text,
                                   .load_debug_frame = load_debug_frame};
    source.eh_frame_hdr = next_section(&in);
    source.eh_frame = next_section(&in);
    source.arm_exidx = next_section(&in);
    loose.debug_frame = next_section(&in);
    source.stubs[0] = next_section(&in);
    loose.text = next_section(&in);
    source.has_entry = true;
    source.entry_elf_addr = loose.text.elf_addr;
    AUTO(unwind_table) *table = unwind_table_new(&source, NULL);
    uint64_t start = loose.text.elf_addr;
    walk_around(source.arch, (struct code_region){start, start + loose.text.size + 1, 0, table});
}

static void name_around(struct binary *binary, struct code_region code)
{
    AUTO(profile) *profile = profile_new(NULL);
    require(profile);
    module_id module = profile_intern_module(profile, (struct module){0});
    location_id ids[WALKS];
    for (uint64_t i = 0; i < WALKS; i++) {
        struct location location = {code.start + (code.end - code.start) / WALKS * i, module,
                                    .flags = LOCATION_HAS_ADDRESS};
        ids[i] = profile_intern_location(profile, location);
    }
    struct location_batch batch = {module, ids, WALKS};
    name_user_code(profile, batch, binary, code.table, NAME_BY_SYMBOLS, NULL);
    name_user_code(profile, batch, binary, code.table, NAME_WITH_LINES, NULL);
    symbols_find(binary_symbols(binary), "main", NULL);
    binary_symbol_value(binary, "sink", &(struct binary_range){0});
}

static void disassemble_around(struct binary *binary, struct code_region code)
{
    AUTO(disassembler) *disassembler = disassembler_new(binary, NULL, NULL);
    SCOPED(buffer) text = {0};
    uint64_t elf_addr = binary_facts(binary)->entry ? binary_facts(binary)->entry : code.start;
    for (int i = 0; disassembler && i < WALKS; i++)
        elf_addr += disassemble(disassembler, elf_addr, &text);
}

void fuzz_elf(struct cursor in)
{
    fuzz_put_file("input.elf", in);
    AUTO(image) *image = image_open("input.elf", NULL);
    require(!image || image_ram_end(image, STACK_START) >= STACK_START);
    AUTO(binary) *binary = binary_open("input.elf", NULL, NULL);
    if (!binary)
        return;
    AUTO(unwind_table) *table = code_rules_new(binary, NULL);
    const struct binary_facts *facts = binary_facts(binary);
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        struct code_region code = {segment->address, segment->address + segment->memory_size, 0,
                                   table};
        uint64_t load_bias;
        binary_load_bias(binary, 0x10000, 4096, segment->file_offset, &load_bias);
        if (segment->executable && code.end > code.start) {
            walk_around(facts->arch, code);
            name_around(binary, code);
            disassemble_around(binary, code);
            return;
        }
    }
}

/* Each part is a section's name, a NUL, and its bytes, so that none has to keep its size. */
static void write_elf(struct buffer *file, struct cursor in, struct code_region code)
{
    SCOPED(buffer) headers = {0}, names = {0};
    buffer_put(file, (uint8_t[sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr)]){0},
               sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr));
    buffer_put(&names, "\0.text", sizeof "\0.text");
    Elf64_Shdr first[] = {
        {0}, {1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, code.start, 0, code.end - code.start}};
    buffer_put(&headers, first, sizeof first);
    while (cursor_left(&in)) {
        struct cursor part = fuzz_next_part(&in);
        const char *name = cursor_string(&part);
        Elf64_Shdr header = {(Elf64_Word)names.size, SHT_PROGBITS, .sh_offset = file->size,
                             .sh_size = cursor_left(&part)};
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

void fuzz_dwarf(struct cursor in)
{
    const struct code_region code = {0x1000, 0x1100};
    SCOPED(buffer) file = {0};
    write_elf(&file, in, code);
    AUTO(binary) *binary = binary_from_memory("fuzz", file.bytes, file.size, NULL, NULL);
    require(binary);
    name_around(binary, code);
}

/* A perf map, a jitdump, and kallsyms. */
void fuzz_jit(struct cursor in)
{
    AUTO(jit) *jit = jit_new(NULL);
    AUTO(profile) *profile = profile_new(NULL);
    jit_attach(jit, JIT_PERF_MAP, fuzz_file(fuzz_next_part(&in)), "map");
    jit_attach(jit, JIT_DUMP, fuzz_file(fuzz_next_part(&in)), "dump");
    jit_refresh(jit, 100, NULL);
    jit_refresh(jit, 200, NULL);
    SCOPED(symbols) kernel = {0};
    bool has_kernel = kallsyms_parse(&kernel, (const char *)in.next, cursor_left(&in), NULL);
    for (uint64_t address = 0x1000; address < 0x1400; address += 0x10) {
        struct jit_code code;
        if (jit_find(jit, address, (int64_t)address, &code)) {
            require(address - code.start < code.size);
            name_jit_code(profile, 0, &code);
        }
        if (has_kernel)
            symbols_at(&kernel, address);
    }
}

void fuzz_names(struct cursor in)
{
    SCOPED(buffer) name = {0};
    SCOPED(buffer) whole = {0};
    SCOPED(buffer) shown = {0};
    buffer_put(&name, in.next, cursor_left(&in));
    require(name_length_without_clone(buffer_text(&name)) <= name.size);
    demangle(&whole, buffer_text(&name));
    for (enum name_detail detail = DETAIL_LEAST; detail <= DETAIL_WHOLE; detail++)
        name_shorten(&shown, buffer_text(&whole), detail);
}
