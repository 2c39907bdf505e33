/* Finds the unit that describes each address. */
#include "base/numbers.h"
#include "dwarf/lookup.h"

struct unit_search {
    struct lookup *lookup;
    struct queries queries;
    size_t unplaced;
    struct map listed; /* the units that .debug_aranges tells about */
};

static void unit_search_fini(struct unit_search *search)
{
    map_fini(&search->listed);
}

/* Several units may claim one inline function; the linker kept the first one's. */
static void claim(struct unit_search *search, uint64_t unit, uint64_t start, uint64_t end)
{
    if (!lookup_is_live(search->lookup, start, end))
        return;
    for (struct query *query = queries_from(search->queries, start);
         query < search->queries.end && query->address < end; query++) {
        if (query->unit == NO_UNIT) {
            query->unit = unit;
            search->unplaced--;
        }
    }
}

static void read_listed_ranges(struct unit_search *search, struct cursor *all)
{
    size_t start = cursor_offset(all);
    unsigned offset_size;
    uint64_t length = dwarf_initial_length(all, &offset_size);
    size_t length_size = cursor_offset(all) - start;
    struct cursor in = cursor_slice(all, length);
    uint16_t version = cursor_u16(&in);
    uint64_t unit = cursor_uint(&in, offset_size);
    unsigned address_size = cursor_u8(&in);
    bool has_segments = cursor_u8(&in);
    if (in.failed || version != 2 || has_segments || (address_size != 4 && address_size != 8))
        return;
    search->lookup->out_of_memory |= !map_put(&search->listed, unit);
    cursor_seek(&in, align_up(length_size + cursor_offset(&in), 2 * address_size) - length_size);
    while (cursor_left(&in) >= 2 * address_size) {
        uint64_t address = cursor_uint(&in, address_size);
        claim(search, unit, address, address + cursor_uint(&in, address_size));
    }
}

/* Clang writes no .debug_aranges, and a program may mix its units with GCC's. */
static void ask_unlisted_units(struct unit_search *search)
{
    Dwarf_Die root;
    for (uint64_t unit = 0, next;
         search->unplaced && dwarf_file_root(search->lookup->file, unit, &root, &next);
         unit = next) {
        if (map_find(&search->listed, unit))
            continue;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&root, at, &base, &start, &end)) > 0;)
            claim(search, unit, start, end);
    }
}

void lookup_find_units(struct lookup *lookup, struct queries queries)
{
    SCOPED(unit_search) search = {lookup, queries, (size_t)(queries.end - queries.first)};
    SCOPED(section) aranges = {0};
    if (section_init(&aranges, lookup->file->elf_file, ".debug_aranges"))
        for (struct cursor in = section_whole(&aranges); cursor_left(&in);)
            read_listed_ranges(&search, &in);
    ask_unlisted_units(&search);
}
