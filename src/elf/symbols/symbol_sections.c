#include "elf/symbols/symbol_sections.h"

#include "base/numbers.h"
#include "base/text.h"

enum { ENTRIES_A_PIECE = 2048 };

static size_t entry_size(const struct elf_file *file)
{
    return file->facts.pointer_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static struct elf_table table_in_section(const struct elf_file *file, uint32_t type)
{
    const GElf_Shdr *header = elf_file_section_of_type(file, type);
    if (!header || header->sh_link >= file->sections.count)
        return (struct elf_table){0};
    const GElf_Shdr *names = &file->sections.items[header->sh_link].header;
    return (struct elf_table){header->sh_offset, header->sh_size / entry_size(file),
                              names->sh_offset, names->sh_size};
}

struct elf_table elf_full_table(const struct elf_file *file)
{
    return table_in_section(file, SHT_SYMTAB);
}

/* The dynamic table does not state its length. The hash table's last chain ends where it does. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t offset)
{
    SCOPED(buffer) bytes = {0};
    struct cursor in = elf_file_load(file, offset, 16, &bytes);
    uint64_t buckets = cursor_u32(&in);
    uint64_t first_hashed = cursor_u32(&in);
    offset += 16 + (uint64_t)cursor_u32(&in) * file->facts.pointer_size;

    uint64_t last = 0;
    for (in = elf_file_load(file, offset, buckets * 4, &bytes); cursor_left(&in);) {
        uint64_t chain = cursor_u32(&in);
        last = MAX(last, chain);
    }
    if (last < first_hashed)
        return first_hashed;
    offset += (buckets + last - first_hashed) * 4;
    if (offset >= file->size)
        return 0;
    in = elf_file_load(file, offset, MIN(64 * KIB, file->size - offset), &bytes);
    while (!(cursor_u32(&in) & 1) && !in.failed)
        last++;
    return last + 1;
}

static bool locate_entry(const struct elf_file *file, uint64_t tag, uint64_t *offset)
{
    uint64_t address = elf_file_dynamic(file, tag);
    return address && elf_file_locate(file, address, offset);
}

static uint64_t dynamic_count(const struct elf_file *file)
{
    uint64_t offset;
    if (locate_entry(file, DT_GNU_HASH, &offset))
        return count_by_gnu_hash(file, offset);
    if (!locate_entry(file, DT_HASH, &offset))
        return 0;
    SCOPED(buffer) bytes = {0};
    struct cursor in = elf_file_load(file, offset + 4, 4, &bytes);
    return cursor_u32(&in);
}

struct elf_table elf_dynamic_table(const struct elf_file *file)
{
    if (file->sections.count > 1 && !file->lost_sections)
        return table_in_section(file, SHT_DYNSYM);
    struct elf_table table = {.names_size = elf_file_dynamic(file, DT_STRSZ)};
    if (!locate_entry(file, DT_SYMTAB, &table.offset) ||
        !locate_entry(file, DT_STRTAB, &table.names_offset))
        return (struct elf_table){0};
    table.count = dynamic_count(file);
    return table;
}

static GElf_Sym decode(struct cursor *in, unsigned pointer_size)
{
    GElf_Sym symbol = {.st_name = cursor_u32(in)};
    if (pointer_size == 4) {
        symbol.st_value = cursor_u32(in);
        symbol.st_size = cursor_u32(in);
    }
    symbol.st_info = cursor_u8(in);
    symbol.st_other = cursor_u8(in);
    symbol.st_shndx = cursor_u16(in);
    if (pointer_size == 8) {
        symbol.st_value = cursor_u64(in);
        symbol.st_size = cursor_u64(in);
    }
    return symbol;
}

void elf_table_reader_fini(struct elf_table_reader *reader)
{
    buffer_fini(&reader->piece);
}

bool elf_table_next(struct elf_table_reader *reader, GElf_Sym *symbol)
{
    if (reader->index >= reader->table.count || reader->in.failed)
        return false;
    if (reader->index % ENTRIES_A_PIECE == 0) {
        size_t size = entry_size(reader->file);
        uint64_t count = MIN(reader->table.count - reader->index, ENTRIES_A_PIECE);
        reader->in = elf_file_load(reader->file, reader->table.offset + reader->index * size,
                                   count * size, &reader->piece);
    }
    reader->index++;
    *symbol = decode(&reader->in, reader->file->facts.pointer_size);
    return !reader->in.failed;
}

struct cursor elf_table_load(const struct elf_file *file, struct elf_table table, struct buffer *to)
{
    return elf_file_load(file, table.offset, MIN(table.count, UINT32_MAX) * entry_size(file), to);
}

GElf_Sym elf_table_entry(const struct elf_file *file, struct cursor entries, uint32_t index)
{
    cursor_seek(&entries, index * entry_size(file));
    return decode(&entries, file->facts.pointer_size);
}

bool elf_table_find(const struct elf_file *file, struct elf_table table, const char *name,
                    GElf_Sym *symbol)
{
    SCOPED(buffer) names = {0};
    if (!elf_file_append(file, table.names_offset, table.names_size, &names))
        return false;
    const char *text = buffer_text(&names);
    /* Most files lack the name, and one pass over the text says so sooner than each symbol. */
    if (!memmem(text, names.size, name, strlen(name)))
        return false;
    SCOPED(elf_table_reader) reader = {.file = file, .table = table};
    while (elf_table_next(&reader, symbol)) {
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < names.size &&
            text_equal(text + symbol->st_name, name))
            return true;
    }
    return false;
}

bool elf_table_find_variable(const struct elf_file *file, struct elf_table table, uint64_t address,
                             GElf_Sym *symbol, struct buffer *name)
{
    enum { LONGEST_NAME = 1024 };
    SCOPED(elf_table_reader) reader = {.file = file, .table = table};
    while (elf_table_next(&reader, symbol))
        if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT &&
            address - symbol->st_value < symbol->st_size && symbol->st_name < table.names_size)
            return elf_file_append(file, table.names_offset + symbol->st_name,
                                   MIN(table.names_size - symbol->st_name, LONGEST_NAME), name);
    return false;
}
