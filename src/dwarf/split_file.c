#include "dwarf/split_file.h"

#include <dwarf.h>

static const struct {
    const char *name;
    uint32_t column; /* in a package's index; 0 if all units share the section */
} KINDS[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = {".debug_info.dwo", DW_SECT_INFO},
    [DEBUG_STR] = {".debug_str.dwo"},
    [DEBUG_ABBREV] = {".debug_abbrev.dwo", DW_SECT_ABBREV},
    [DEBUG_STR_OFFSETS] = {".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS},
    [DEBUG_RNGLISTS] = {".debug_rnglists.dwo", DW_SECT_RNGLISTS},
};

struct package_index {
    uint64_t column_count, unit_count, slot_count;
    struct cursor ids, rows, columns, offsets, sizes;
};

void split_file_init(struct split_file *file, struct elf_file *elf_file)
{
    *file = (struct split_file){elf_file};
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        if (KINDS[i].name)
            section_init(&file->sections[i], elf_file, KINDS[i].name);
    section_init(&file->index, elf_file, ".debug_cu_index");
}

void split_file_fini(struct split_file *file)
{
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        section_fini(&file->sections[i]);
    section_fini(&file->index);
    elf_file_free(TAKE(file->elf_file));
}

/* GNU's version 2 and DWARF's 5 are laid out alike. */
static bool read_index(struct package_index *index, struct cursor in)
{
    enum { MOST_COLUMNS = 16 };
    cursor_skip(&in, sizeof(uint32_t));
    index->column_count = cursor_u32(&in);
    index->unit_count = cursor_u32(&in);
    index->slot_count = cursor_u32(&in);
    if (index->column_count > MOST_COLUMNS)
        return false;
    index->ids = cursor_slice(&in, 8 * index->slot_count);
    index->rows = cursor_slice(&in, 4 * index->slot_count);
    index->columns = cursor_slice(&in, 4 * index->column_count);
    index->offsets = cursor_slice(&in, 4 * index->column_count * index->unit_count);
    index->sizes = cursor_slice(&in, 4 * index->column_count * index->unit_count);
    return !in.failed;
}

/* Counted from 1; 0 if there is none. */
static uint64_t row_of(const struct package_index *index, uint64_t unit_id)
{
    uint64_t mask = index->slot_count - 1, step = (unit_id >> 32 & mask) | 1;
    for (uint64_t i = 0, slot = unit_id & mask; i < index->slot_count;
         i++, slot = (slot + step) & mask) {
        uint64_t row = dwarf_table_entry(index->rows, slot, 4);
        if (!row || dwarf_table_entry(index->ids, slot, 8) == unit_id)
            return row;
    }
    return 0;
}

static struct cursor read_part(struct section *section, const struct package_index *index,
                               uint64_t row, uint32_t kind)
{
    for (uint64_t column = 0; column < index->column_count; column++) {
        uint64_t cell = (row - 1) * index->column_count + column;
        if (dwarf_table_entry(index->columns, column, 4) == kind)
            return section_range(section, dwarf_table_entry(index->offsets, cell, 4),
                                 dwarf_table_entry(index->sizes, cell, 4));
    }
    return cursor_over(NULL, 0);
}

bool split_file_parts(struct split_file *file, uint64_t unit_id,
                      struct cursor parts[DEBUG_SECTION_COUNT])
{
    struct package_index index = {0};
    uint64_t row = read_index(&index, section_whole(&file->index)) ? row_of(&index, unit_id) : 0;
    if (file->index.size && !row)
        return false;
    bool damaged = false;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct section *section = &file->sections[i];
        parts[i] = row && KINDS[i].column ? read_part(section, &index, row, KINDS[i].column)
                                          : section_whole(section);
        damaged |= section->damaged;
    }
    return !damaged;
}
