#include "record/gdb/image/image_symbols.h"

#include "base/bsearch.h"
#include "base/text.h"
#include "elf/symbols/symbol_sections.h"

static int compare_addresses(const void *left, const void *right)
{
    const struct image_symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : strcmp(a->name, b->name);
}

bool image_symbols_init(struct image_symbols *symbols, const struct elf_file *file)
{
    SCOPED(elf_table_reader) reader = {file, elf_full_table(file)};
    elf_file_append(file, reader.table.names_offset, reader.table.names_size, &symbols->names);
    const char *names = buffer_text(&symbols->names);
    for (GElf_Sym entry; !symbols->names.failed && elf_table_next(&reader, &entry);) {
        uint8_t type = GELF_ST_TYPE(entry.st_info);
        if (type > STT_FUNC || entry.st_shndx == SHN_UNDEF || entry.st_name >= symbols->names.size)
            continue;
        uint64_t thumb_bit = file->facts.arch == ARCH_ARM && type == STT_FUNC;
        struct image_symbol row = {names + entry.st_name, entry.st_value & ~thumb_bit,
                                   entry.st_size, type, GELF_ST_BIND(entry.st_info) == STB_LOCAL};
        if (!vector_push(&symbols->rows, row))
            return false;
    }
    vector_sort(&symbols->rows, compare_addresses);
    return !symbols->names.failed && !reader.piece.failed;
}

void image_symbols_fini(struct image_symbols *symbols)
{
    vector_fini(&symbols->rows);
    buffer_fini(&symbols->names);
}

static uint64_t end_of(const struct image_symbols *symbols, size_t index)
{
    enum { LONGEST_UNSIZED_BYTES = 4096 };
    const struct image_symbol *symbol = &symbols->rows.items[index];
    if (symbol->size)
        return symbol->address + symbol->size;
    uint64_t end = symbol->address + LONGEST_UNSIZED_BYTES;
    for (; index < symbols->rows.count; index++) {
        const struct image_symbol *next = &symbols->rows.items[index];
        if (next->address > symbol->address && (next->type != STT_NOTYPE || !next->is_local))
            return MIN(next->address, end);
    }
    return end;
}

struct address_span image_symbols_find(const struct image_symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->rows.count; i++) {
        const struct image_symbol *symbol = &symbols->rows.items[i];
        if (text_starts_with(symbol->name, name) && strchr(".", symbol->name[strlen(name)]))
            return (struct address_span){symbol->address, end_of(symbols, i)};
    }
    return (struct address_span){0};
}

const struct image_symbol *image_symbols_at(const struct image_symbols *symbols, uint64_t address,
                                            uint8_t type)
{
    const struct image_symbol *rows = symbols->rows.items;
    size_t index = COUNT_LEADING(i, symbols->rows.count, rows[i].address < address);
    for (; index < symbols->rows.count && rows[index].address == address; index++)
        if (rows[index].type == type)
            return &rows[index];
    return NULL;
}
