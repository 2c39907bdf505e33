/* Finds the unit that describes each address, and the .dwo file of a unit that was split. */
#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "binary/binary_parts.h"
#include "binary/dwarf/lookup.h"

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
         search->unplaced && dwarf_file_root(&search->lookup->file, unit, &root, &next);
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
    if (section_init(&aranges, lookup->file.elf_file, ".debug_aranges"))
        for (struct cursor in = section_whole(&aranges); cursor_left(&in);)
            read_listed_ranges(&search, &in);
    ask_unlisted_units(&search);
}

static bool is_irregular(const char *folder, const char *subfolder, const char *name)
{
    SCOPED(buffer) path = {0};
    if (*name != '/')
        buffer_printf(&path, "%s/%s/", *subfolder == '/' ? "" : folder, subfolder);
    buffer_put_text(&path, name);
    struct stat status;
    return path.failed || (stat(buffer_text(&path), &status) == 0 && !S_ISREG(status.st_mode));
}

/* libdw opens a .dwo file by itself, beside the debug file or where it was built. */
static bool is_safe_to_open(const struct lookup *lookup, const char *build_folder, const char *name)
{
    char link[32], folder[PATH_MAX] = ".";
    snprintf(link, sizeof link, "/proc/self/fd/%d", lookup->file.elf_file->fd);
    if (realpath(link, folder))
        folder[text_base_name(folder) - folder] = '\0';
    return !is_irregular(folder, "", name) &&
           !is_irregular(folder, build_folder ? build_folder : "", name);
}

static void report_missing(struct lookup *lookup, const char *name)
{
    const char *path = binary_facts(lookup->binary)->path;
    SCOPED(buffer) package = {0};
    buffer_printf(&package, "%s.dwp", path);
    if (access(buffer_text(&package), F_OK) == 0)
        binary_report(lookup->binary,
                      "%s: this libdw cannot read a .dwp package, so names come from the symbols, "
                      "without inlined frames; keep the .dwo files, or use libdw 0.191 or later",
                      buffer_text(&package));
    else
        binary_report(lookup->binary,
                      "%s: %s is missing, stale or unreadable, so inlined frames are missing; put "
                      "it back where it was built, or beside the program",
                      path, name);
}

Dwarf_Die lookup_full_root(struct lookup *lookup, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(root, DW_AT_dwo_name, &attribute) &&
        !dwarf_attr(root, DW_AT_GNU_dwo_name, &attribute))
        return *root;
    const char *name = dwarf_file_string(&lookup->file, &attribute);
    const char *folder =
        dwarf_file_string(&lookup->file, dwarf_attr(root, DW_AT_comp_dir, &attribute));
    Dwarf_Die split = {0};
    errno = 0;
    if (name && is_safe_to_open(lookup, folder, name) &&
        dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr)
        return split;
    elf_file_lacks(lookup->file.elf_file, errno);
    report_missing(lookup, name ? name : "a .dwo file");
    return *root;
}
