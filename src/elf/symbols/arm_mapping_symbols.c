#include "elf/symbols/arm_mapping_symbols.h"

#include "base/bsearch.h"
#include "base/numbers.h"
#include "elf/symbols/symbol_sections.h"

void mapping_symbols_fini(struct mapping_symbols *marks)
{
    vector_fini(&marks->rows);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct mapping_symbol *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->number, b->number);
}

/* Debug sections have marks too, at addresses that mean nothing. */
static bool is_in_code(const struct elf_file *file, const GElf_Sym *entry)
{
    return entry->st_shndx < file->sections.count &&
           file->sections.items[entry->st_shndx].header.sh_flags & SHF_EXECINSTR;
}

bool mapping_symbols_init(struct mapping_symbols *marks, const struct elf_file *file)
{
    SCOPED(elf_table_reader) reader = {.file = file, .table = elf_full_table(file)};
    SCOPED(buffer) bytes = {0};
    struct cursor names =
        elf_file_load(file, reader.table.names_offset, reader.table.names_size, &bytes);
    for (GElf_Sym entry; elf_table_next(&reader, &entry);) {
        struct cursor name = names;
        cursor_seek(&name, entry.st_name);
        if (cursor_u8(&name) == '$' && is_in_code(file, &entry) &&
            !vector_push(&marks->rows,
                         (struct mapping_symbol){entry.st_value, (uint32_t)reader.index,
                                                 (char)cursor_u8(&name)}))
            return false;
    }
    vector_sort(&marks->rows, compare_addresses);
    return !bytes.failed && !reader.piece.failed;
}

char mapping_symbols_at(const struct mapping_symbols *marks, uint64_t address, uint64_t *room)
{
    size_t next = COUNT_LEADING(i, marks->rows.count, marks->rows.items[i].address <= address);
    *room = next < marks->rows.count ? marks->rows.items[next].address - address : UINT64_MAX;
    return (char)(next ? marks->rows.items[next - 1].kind : 0);
}
