#include "dwarf/lookup.h"

#include <dwarf.h>

#include "base/limits.h"

bool lookup_is_live(const struct lookup *lookup, uint64_t start, uint64_t end)
{
    if (start || !end)
        return start < end;
    /* Firmware can have real code there, and then the range ends where a function does. */
    const struct symbol *last = symbols_at(lookup->symbols, end - 1);
    return symbols_at(lookup->symbols, 0) && last &&
           (last->unsized || last->address + last->size == end);
}

string_id lookup_intern(struct lookup *lookup, const char *text, size_t length)
{
    string_id id = 0;
    lookup->out_of_memory |=
        !string_pool_intern(&lookup->map->strings, text, MIN(length, LIMIT_NAME_BYTES), &id);
    return id;
}

static struct line_table *read_line_table(struct lookup *lookup, Dwarf_Die *die)
{
    Dwarf_Die root;
    Dwarf_Attribute attribute;
    if (!dwarf_diecu(die, &root, NULL, NULL) ||
        !dwarf_attr_integrate(&root, DW_AT_stmt_list, &attribute))
        return NULL;
    uint64_t offset = attribute_number(&attribute);
    const char *folder =
        dwarf_file_string(lookup->file, dwarf_attr_integrate(&root, DW_AT_comp_dir, &attribute));
    struct line_table *table = arena_alloc(&lookup->arena, sizeof *table);
    lookup->out_of_memory |= !table;
    if (table && !line_table_init(table, dwarf_file_of(lookup->file, die), offset, folder))
        lookup->unit_damaged = true;
    return table;
}

struct line_table *lookup_line_table(struct lookup *lookup, Dwarf_Die *die)
{
    die = lookup->split ? &lookup->split->skeleton : die;
    const struct map_entry *known = map_find(&lookup->line_tables, (uintptr_t)die->cu);
    if (known)
        return known->pointer;
    struct map_entry *entry = map_put(&lookup->line_tables, (uintptr_t)die->cu);
    lookup->out_of_memory |= !entry;
    return entry ? entry->pointer = read_line_table(lookup, die) : NULL;
}

string_id lookup_path(struct lookup *lookup, struct line_table *table, uint64_t file)
{
    string_id path = 0;
    lookup->out_of_memory |= table && !line_table_path(table, file, &lookup->map->strings, &path);
    return path;
}
