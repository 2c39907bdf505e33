#include "elf/symbols/symtab_read.h"

#include <lzma.h>

#include "base/numbers.h"
#include "base/text.h"
#include "elf/symbols/go_pclntab.h"
#include "elf/symbols/plt.h"
#include "elf/symbols/symbol_sections.h"

#define LARGEST_MINI_DEBUG_BYTES (256 * MIB)

enum { VERSION_IS_OLD = 0x8000 };

/* The reading of one table. */
struct loading {
    struct symbols *symbols;
    const struct elf_file *file;
    struct elf_table table;
    bool is_complete; /* it lists every function, so an unsized one runs to the next */
    size_t names_start;
    bool has_origin;
    uint32_t origin;                 /* the label of the source file whose symbols these are */
    struct buffer versions;          /* two bytes an entry */
    VECTOR(uint32_t) version_labels; /* by version number, plus 1; 0 for none */
};

static void loading_fini(struct loading *loading)
{
    buffer_fini(&loading->versions);
    vector_fini(&loading->version_labels);
}

static bool add_label(struct symbols *symbols, size_t text_offset, uint32_t *label)
{
    *label = (uint32_t)symbols->labels.count;
    if (*label >= MOST_LABELS)
        return false;
    symbols->text.failed |= !vector_push(&symbols->labels, (uint32_t)text_offset);
    return !symbols->text.failed;
}

static void add_version(struct loading *loading, uint16_t number, uint32_t name)
{
    uint32_t label;
    size_t needed = MAX(loading->version_labels.count, number + 1U);
    if (!vector_resize(&loading->version_labels, needed))
        loading->symbols->text.failed = true;
    else if (name < loading->table.names_size &&
             add_label(loading->symbols, loading->names_start + name, &label))
        loading->version_labels.items[number] = label + 1;
}

static void read_versions(struct loading *loading)
{
    const struct elf_file *file = loading->file;
    const GElf_Shdr *numbers = elf_file_section_of_type(file, SHT_GNU_versym);
    const GElf_Shdr *definitions = elf_file_section_of_type(file, SHT_GNU_verdef);
    if (!numbers || !definitions ||
        !elf_file_append(file, numbers->sh_offset, numbers->sh_size, &loading->versions))
        return;
    SCOPED(buffer) bytes = {0};
    struct cursor in = elf_file_load(file, definitions->sh_offset, definitions->sh_size, &bytes);
    for (uint64_t at = 0, step = 1; step && !in.failed; at += step) {
        cursor_seek(&in, at + offsetof(Elf64_Verdef, vd_flags));
        uint16_t flags = cursor_u16(&in);
        uint16_t number = cursor_u16(&in);
        cursor_seek(&in, at + offsetof(Elf64_Verdef, vd_aux));
        uint64_t names = cursor_u32(&in);
        step = cursor_u32(&in);
        cursor_seek(&in, at + names);
        uint32_t name = cursor_u32(&in);
        if (!in.failed && !(flags & VER_FLG_BASE))
            add_version(loading, number, name);
    }
}

static void set_numbered_version(const struct loading *loading, uint64_t index, struct symbol *row)
{
    struct cursor in =
        elf_file_cursor(loading->file, loading->versions.bytes, loading->versions.size);
    cursor_seek(&in, index * 2);
    uint16_t entry = cursor_u16(&in);
    size_t number = entry & (VERSION_IS_OLD - 1);
    if (number >= loading->version_labels.count || !loading->version_labels.items[number])
        return;
    row->label = loading->version_labels.items[number] - 1;
    row->label_kind = entry & VERSION_IS_OLD ? LABEL_OLD_VERSION : LABEL_VERSION;
}

/* A full table spells versions out. Names share their endings, so the bare name is a copy. */
static void split_spelled_version(struct symbols *symbols, struct symbol *row)
{
    const char *name = symbol_name(symbols, row);
    const char *at = strchr(name, '@');
    if (!at || at == name || text_equal(at, "@plt"))
        return;
    size_t length = (size_t)(at - name);
    bool is_current = at[1] == '@';
    uint32_t label;
    if (symbols->text.size + length >= UINT32_MAX || !buffer_reserve(&symbols->text, length + 1) ||
        !add_label(symbols, row->name + length + 1 + is_current, &label))
        return;
    uint32_t copy = (uint32_t)symbols->text.size;
    buffer_put(&symbols->text, symbol_name(symbols, row), length);
    buffer_put_byte(&symbols->text, '\0');
    row->name = copy;
    row->label = label;
    row->label_kind = is_current ? LABEL_VERSION : LABEL_OLD_VERSION;
}

/* The bytes from a symbol to the end of its section; 0 unless that holds code. */
static uint64_t room_in_code(const struct elf_file *file, uint16_t section, uint64_t address)
{
    if (section >= file->sections.count)
        return 0;
    const GElf_Shdr *header = &file->sections.items[section].header;
    uint64_t into = address - header->sh_addr;
    return header->sh_flags & SHF_EXECINSTR && into < header->sh_size ? header->sh_size - into : 0;
}

/* Assembly often leaves its functions untyped. `$x` and `.L1` are the assembler's own marks. */
static bool is_function(const struct loading *loading, const GElf_Sym *entry, const char *name)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || !entry->st_name)
        return false;
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && *name && *name != '$' && !text_starts_with(name, ".L") &&
            room_in_code(loading->file, entry->st_shndx, entry->st_value));
}

static struct symbol row_of(const struct loading *loading, const GElf_Sym *entry)
{
    unsigned binding = GELF_ST_BIND(entry->st_info);
    bool is_thumb = loading->file->facts.arch == ARCH_ARM &&
                    GELF_ST_TYPE(entry->st_info) != STT_NOTYPE && entry->st_value & 1;
    struct symbol row = {
        .address = entry->st_value - is_thumb,
        .is_thumb = is_thumb,
        .name = (uint32_t)(loading->names_start + entry->st_name),
        .binding = binding == STB_LOCAL  ? SYMBOL_LOCAL
                   : binding == STB_WEAK ? SYMBOL_WEAK
                                         : SYMBOL_GLOBAL,
        .unsized = !entry->st_size,
    };
    uint64_t size = entry->st_size;
    if (!size && loading->is_complete)
        size = room_in_code(loading->file, entry->st_shndx, row.address);
    row.size = (uint32_t)MIN(MAX(size, 1), UINT32_MAX);
    if (binding == STB_LOCAL && loading->has_origin) {
        row.label = loading->origin;
        row.label_kind = LABEL_ORIGIN;
    }
    return row;
}

static bool add_entry(struct loading *loading, const GElf_Sym *entry, uint64_t index)
{
    struct symbols *symbols = loading->symbols;
    if (entry->st_name >= loading->table.names_size)
        return false;
    size_t name_offset = loading->names_start + entry->st_name;
    const char *name = (const char *)symbols->text.bytes + name_offset;
    if (GELF_ST_TYPE(entry->st_info) == STT_FILE)
        loading->has_origin = *name && add_label(symbols, name_offset, &loading->origin);
    if (!is_function(loading, entry, name))
        return true;
    struct symbol row = row_of(loading, entry);
    if (loading->versions.size)
        set_numbered_version(loading, index, &row);
    else
        split_spelled_version(symbols, &row);
    symbols->text.failed |= !vector_push(&symbols->rows, row);
    return true;
}

static bool add_names(struct symbols *symbols, const struct elf_file *file, struct elf_table table)
{
    if (table.names_size >= UINT32_MAX - symbols->text.size ||
        !elf_file_append(file, table.names_offset, table.names_size, &symbols->text))
        return false;
    buffer_put_byte(&symbols->text, '\0');
    return true;
}

/* False if the table is damaged. Its names are the last that were added. */
static bool add_entries(struct symbols *symbols, const struct elf_file *file,
                        struct elf_table table, bool is_dynamic)
{
    size_t names_start = symbols->text.size - table.names_size - 1;
    SCOPED(loading) loading = {symbols, file, table, !is_dynamic, names_start};
    if (is_dynamic)
        read_versions(&loading);

    size_t rows_before = symbols->rows.count;
    SCOPED(elf_table_reader) reader = {.file = file, .table = table};
    bool sound = true;
    for (GElf_Sym entry; sound && !symbols->text.failed && elf_table_next(&reader, &entry);)
        sound = add_entry(&loading, &entry, reader.index - 1);
    if (sound && !reader.in.failed)
        return true;
    symbols->rows.count = rows_before;
    return false;
}

static bool add_full_table(struct symbols *symbols, const struct elf_file *file)
{
    struct elf_table table = elf_full_table(file);
    return !table.count ||
           (add_names(symbols, file, table) && add_entries(symbols, file, table, false));
}

static bool add_dynamic_table(struct symbols *symbols, const struct elf_file *file,
                              bool with_entries)
{
    struct elf_table table = elf_dynamic_table(file);
    size_t names_start = symbols->text.size;
    /* Room for the stubs' names too, or the first of them would move all others. */
    buffer_reserve(&symbols->text, MIN(table.names_size, file->size) / 2 * 3);
    if (!add_names(symbols, file, table))
        return false;
    bool sound = !with_entries || add_entries(symbols, file, table, true);
    plt_add_stubs(symbols, file, names_start);
    return sound;
}

static bool expand_xz(struct cursor in, struct buffer *to)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_BYTES, 0);
    stream.next_in = in.next;
    stream.avail_in = cursor_left(&in);
    while (status == LZMA_OK && to->size < LARGEST_MINI_DEBUG_BYTES &&
           (stream.next_out = buffer_reserve(to, 64 * KIB))) {
        stream.avail_out = 64 * KIB;
        status = lzma_code(&stream, LZMA_FINISH);
        to->size = stream.total_out;
    }
    lzma_end(&stream);
    to->failed |= status == LZMA_MEM_ERROR;
    return status == LZMA_STREAM_END;
}

/* .gnu_debugdata is a compressed ELF file with the symbols that the dynamic table lacks. */
static bool add_mini_debug_table(struct symbols *symbols, const struct elf_file *file,
                                 const GElf_Shdr *section)
{
    SCOPED(buffer) packed = {0};
    SCOPED(buffer) bytes = {0};
    if (!expand_xz(elf_file_load(file, section->sh_offset, section->sh_size, &packed), &bytes))
        return elf_file_note_errno(file, bytes.failed ? ENOMEM : 0);
    struct error why = {0};
    AUTO(elf_file) *inner = elf_file_from_memory(file->path, bytes.bytes, bytes.size, &why);
    return (inner && add_full_table(symbols, inner)) ||
           elf_file_note_errno(file, inner ? inner->resource_errno : why.system_code);
}

struct elf_symbols_result elf_symbols_read(struct symbols *symbols, const struct elf_file *file,
                                           const struct elf_file *debug_file)
{
    const struct elf_file *fullest =
        debug_file && elf_full_table(debug_file).count > elf_full_table(file).count ? debug_file
                                                                                    : file;
    const GElf_Shdr *mini = elf_file_section(file, ".gnu_debugdata");
    bool sound = add_full_table(symbols, fullest);
    if (!symbols->rows.count && mini)
        sound &= add_mini_debug_table(symbols, file, mini);
    bool is_partial = mini || !symbols->rows.count; /* Go's own table leaves C code out */
    if (!symbols->rows.count)
        go_add_symbols(symbols, file);
    bool has_full_table = symbols->rows.count > 0;

    /* Beside a full table, the dynamic one adds only versions. */
    bool has_versions = elf_file_section_of_type(file, SHT_GNU_verdef);
    sound &= add_dynamic_table(symbols, file, is_partial || has_versions);
    symbols_finish(symbols);
    if (symbols->text.failed)
        elf_file_note_errno(file, ENOMEM);
    return (struct elf_symbols_result){has_full_table, !sound || file->lost_sections};
}
