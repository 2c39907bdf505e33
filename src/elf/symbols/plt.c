/*
 * A stub jumps through a slot of the GOT, and the slot's relocation names the function. Linkers
 * order stubs as they please, so each stub's own instructions are asked which slot is its.
 */
#include "elf/symbols/plt.h"

#include "base/map.h"
#include "base/numbers.h"
#include "elf/symbols/symbol_sections.h"

enum { LONGEST_STUB_NAME = 8192 };

struct relocation {
    uint64_t slot;
    uint64_t resolver; /* where there is no symbol: the function that picks the implementation */
    uint32_t symbol;
};

struct stubs {
    const struct elf_file *file;
    struct symbols *symbols;
    struct elf_table table;
    VECTOR(struct relocation) relocations;
    size_t lazy_count;  /* the first so many are those of the lazy stubs, in order */
    struct map by_slot; /* to an index in `relocations` */
    VECTOR(struct symbol) rows;
    struct buffer entry_bytes;
    struct cursor entries; /* of `table` */
    size_t names_start;
    bool is_in_order; /* `symbols` is */
};

static void stubs_fini(struct stubs *stubs)
{
    vector_fini(&stubs->relocations);
    map_fini(&stubs->by_slot);
    vector_fini(&stubs->rows);
    buffer_fini(&stubs->entry_bytes);
}

static void read_relocations(struct stubs *stubs, const GElf_Shdr *section, uint64_t skipped)
{
    unsigned word = stubs->file->facts.pointer_size;
    bool has_addend = section->sh_type == SHT_RELA;
    uint64_t start = MIN(skipped * word * (2 + has_addend), section->sh_size);
    SCOPED(buffer) bytes = {0};
    struct cursor in =
        elf_file_load(stubs->file, section->sh_offset + start, section->sh_size - start, &bytes);
    while (cursor_left(&in)) {
        struct relocation relocation = {.slot = cursor_uint(&in, word)};
        relocation.symbol = (uint32_t)(cursor_uint(&in, word) >> (word == 8 ? 32 : 8));
        relocation.resolver = has_addend ? cursor_uint(&in, word) : 0;
        struct map_entry *entry = map_put(&stubs->by_slot, relocation.slot);
        if (!entry || !vector_push(&stubs->relocations, relocation)) {
            stubs->symbols->text.failed = true;
            return;
        }
        entry->number = stubs->relocations.count - 1;
    }
}

static const struct relocation *relocation_at(const struct stubs *stubs, uint64_t index)
{
    return index < stubs->relocations.count ? &stubs->relocations.items[index] : NULL;
}

static const struct relocation *relocation_of_slot(const struct stubs *stubs, uint64_t slot)
{
    const struct map_entry *entry = map_find(&stubs->by_slot, slot);
    return entry ? relocation_at(stubs, entry->number) : NULL;
}

/* The offset of its name in the table's text; 0 for none. */
static size_t target_name(struct stubs *stubs, const struct relocation *relocation)
{
    if (relocation->symbol) {
        size_t name = elf_table_entry(stubs->file, stubs->entries, relocation->symbol).st_name;
        return name && name < stubs->table.names_size ? stubs->names_start + name : 0;
    }
    if (!stubs->is_in_order)
        symbols_finish(stubs->symbols);
    stubs->is_in_order = true;
    const struct symbol *resolver = symbols_at(stubs->symbols, relocation->resolver);
    return resolver && resolver->address == relocation->resolver ? resolver->name : 0;
}

static void add_stub(struct stubs *stubs, uint64_t address, uint32_t size,
                     const struct relocation *relocation)
{
    struct buffer *text = &stubs->symbols->text;
    size_t name = relocation && !text->failed ? target_name(stubs, relocation) : 0;
    size_t length = name ? strnlen((const char *)text->bytes + name, LONGEST_STUB_NAME) : 0;
    if (!length || text->size >= UINT32_MAX || !buffer_reserve(text, length))
        return;
    struct symbol row = {
        .address = address, .size = size, .name = (uint32_t)text->size, .is_stub = true};
    buffer_put(text, text->bytes + name, length);
    buffer_put(text, "@plt", sizeof "@plt");
    text->failed |= !vector_push(&stubs->rows, row);
}

static bool pass_bytes(struct cursor *in, const char *bytes)
{
    size_t size = strlen(bytes);
    return cursor_starts_with(*in, bytes, size) && cursor_bytes(in, size);
}

static const struct relocation *decode_x86(const struct stubs *stubs, struct cursor in,
                                           uint64_t address)
{
    bool is_64 = stubs->file->facts.arch == ARCH_X86_64;
    pass_bytes(&in, is_64 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); /* endbr */
    pass_bytes(&in, "\xf2");                                          /* bnd */
    if (pass_bytes(&in, "\x41\xbb"))                                  /* mold's mov $index, %r11d */
        cursor_skip(&in, 4);
    if (pass_bytes(&in, "\x68")) /* push: the lazy half of a stub whose jump is in .plt.sec */
        return relocation_at(stubs, cursor_u32(&in) / (is_64 ? 1 : sizeof(Elf32_Rel)));
    uint64_t base;
    if (pass_bytes(&in, "\xff\x25")) /* jmp *slot(%rip), or jmp *slot */
        base = is_64 ? address + cursor_offset(&in) + 4 : 0;
    else if (pass_bytes(&in, "\xff\xa3")) /* jmp *slot(%ebx) */
        base = elf_file_dynamic(stubs->file, DT_PLTGOT);
    else
        return NULL;
    uint64_t slot = base + (uint64_t)(int32_t)cursor_u32(&in);
    return relocation_of_slot(stubs, is_64 ? slot : (uint32_t)slot);
}

static void add_x86_stubs(struct stubs *stubs, const GElf_Shdr *section, struct cursor in)
{
    /* Stubs that cannot bind lazily are a jump and a two-byte no-op. */
    bool is_short = cursor_left(&in) >= 8 && memcmp(in.next + 6, "\x66\x90", 2) == 0;
    uint32_t size = is_short ? 8 : 16;
    while (cursor_left(&in) >= size) {
        uint64_t address = section->sh_addr + cursor_offset(&in);
        add_stub(stubs, address, size, decode_x86(stubs, cursor_slice(&in, size), address));
    }
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; add; [autia1716;] br x17 */
static void add_arm64_stubs(struct stubs *stubs, const GElf_Shdr *section, struct cursor in)
{
    const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
    uint64_t start = 0, slot = 0;
    in.big_endian = false;
    for (uint32_t previous = 0, word; cursor_left(&in) >= 4; previous = word) {
        uint64_t address = section->sh_addr + cursor_offset(&in);
        word = cursor_u32(&in);
        if ((word & 0x9f00001f) == 0x90000010) {
            uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
            start = address - (previous == bti_c ? 4 : 0);
            slot = (address & ~UINT64_C(0xfff)) + (((pages ^ 0x100000) - 0x100000) << 12);
        } else if ((word & 0xffc003ff) == 0xf9400211) {
            slot += (uint64_t)(word >> 10 & 0xfff) * 8;
        } else if (word == br_x17) {
            add_stub(stubs, start, (uint32_t)(address + 4 - start),
                     relocation_of_slot(stubs, slot));
        }
    }
}

/* For the rest, the ABI's layout: a header, then stubs of one size in the relocations' order. */
static void add_ordered_stubs(struct stubs *stubs, const GElf_Shdr *section, uint32_t header_size,
                              uint32_t size)
{
    if (section->sh_size != header_size + stubs->lazy_count * size)
        return;
    for (size_t i = 0; i < stubs->lazy_count; i++)
        add_stub(stubs, section->sh_addr + header_size + i * size, size, relocation_at(stubs, i));
}

static void add_section(struct stubs *stubs, const GElf_Shdr *section)
{
    SCOPED(buffer) bytes = {0};
    struct cursor in = elf_file_load(stubs->file, section->sh_offset, section->sh_size, &bytes);
    enum arch arch = stubs->file->facts.arch;
    if (arch == ARCH_X86_64 || arch == ARCH_X86)
        add_x86_stubs(stubs, section, in);
    else if (arch == ARCH_ARM64)
        add_arm64_stubs(stubs, section, in);
    else if (arch == ARCH_ARM)
        add_ordered_stubs(stubs, section, 20, 12);
    else if (arch == ARCH_RISCV32 || arch == ARCH_RISCV64)
        add_ordered_stubs(stubs, section, 32, 16);
}

static const GElf_Shdr *either_section(const struct elf_file *file, const char *a, const char *b)
{
    const GElf_Shdr *section = elf_file_section(file, a);
    return section ? section : elf_file_section(file, b);
}

static void read_all_relocations(struct stubs *stubs)
{
    const struct elf_file *file = stubs->file;
    const GElf_Shdr *lazy = either_section(file, ".rela.plt", ".rel.plt");
    if (lazy)
        read_relocations(stubs, lazy, 0);
    stubs->lazy_count = stubs->relocations.count;

    /* The relative ones, which are most of them, come first and name nothing. */
    const GElf_Shdr *others = either_section(file, ".rela.dyn", ".rel.dyn");
    if (others && either_section(file, ".plt.got", ".iplt"))
        read_relocations(stubs, others,
                         elf_file_dynamic(file, DT_RELACOUNT) |
                             elf_file_dynamic(file, DT_RELCOUNT));
}

void plt_add_stubs(struct symbols *symbols, const struct elf_file *file, size_t names_start)
{
    static const char *const SECTIONS[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    SCOPED(stubs) stubs = {.file = file, .symbols = symbols, .table = elf_dynamic_table(file)};
    stubs.names_start = names_start;
    stubs.entries = elf_table_load(file, stubs.table, &stubs.entry_bytes);
    read_all_relocations(&stubs);
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        const GElf_Shdr *section = elf_file_section(file, SECTIONS[i]);
        if (section)
            add_section(&stubs, section);
    }
    for (size_t i = 0; i < stubs.rows.count; i++)
        symbols->text.failed |= !vector_push(&symbols->rows, stubs.rows.items[i]);
}
