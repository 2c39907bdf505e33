/* Split DWARF: finds a skeleton's split unit, in a .dwp package or in its .dwo file. */
#include <dwarf.h>

#include "dwarf/lookup.h"
#include "elf/search/debug_file_search.h"

struct split_search {
    struct split_file file;
    struct split_unit unit;
};

static void split_search_fini(struct split_search *search)
{
    split_unit_fini(&search->unit);
    split_file_fini(&search->file);
}

/* A resource error is noted on the binary's own file, which is where it is reported from. */
static bool open_unit(struct split_unit *unit, struct split_file *file)
{
    return file->elf_file &&
           (split_unit_open(unit, file) ||
            elf_file_note_errno(unit->skeleton_file->elf_file, file->elf_file->resource_errno));
}

static bool try_file(void *context, struct elf_file *elf_file)
{
    struct split_search *search = context;
    split_search_fini(search);
    split_file_init(&search->file, elf_file);
    return open_unit(&search->unit, &search->file);
}

static bool find_unit(struct lookup *lookup, struct split_search *search, const char *name)
{
    struct binary *binary = lookup->binary;
    struct locator locator = binary_locator(binary);
    if (open_unit(&search->unit, &lookup->package))
        return true;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_file_string(
        lookup->file, dwarf_attr(&search->unit.skeleton, DW_AT_comp_dir, &attribute));
    const struct split_names names = {binary_file(binary), lookup->file->elf_file, folder, name};
    if (!locate_split_file(&locator, &names, try_file, search))
        return elf_file_note_errno(lookup->file->elf_file, locator.error.system_code);
    if (search->file.index.size && !lookup->package.elf_file) {
        lookup->package = search->file;
        search->file = (struct split_file){0};
    }
    return true;
}

/* Its DIEs are gone afterwards, and their addresses may be used again. */
static void find_scopes_in(struct lookup *lookup, struct split_unit *unit, struct queries queries)
{
    struct map by_origin = lookup->by_origin;
    lookup->by_origin = (struct map){0};
    lookup->split = unit;
    lookup_find_scopes(lookup, &unit->root, queries);
    lookup->split = NULL;
    map_fini(&lookup->by_origin);
    lookup->by_origin = by_origin;
}

void lookup_find_unit_scopes(struct lookup *lookup, Dwarf_Die *root, struct queries queries)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(root, DW_AT_dwo_name, &attribute) &&
        !dwarf_attr(root, DW_AT_GNU_dwo_name, &attribute)) {
        lookup_find_scopes(lookup, root, queries);
        return;
    }
    const char *name = dwarf_file_string(lookup->file, &attribute);
    SCOPED(split_search) search = {.unit = {lookup->file, *root}};
    if (name && find_unit(lookup, &search, name)) {
        find_scopes_in(lookup, &search.unit, queries);
        return;
    }
    binary_report(lookup->binary,
                  "%s: %s is missing, stale or unreadable, so inlined frames are missing; give the "
                  "folder of that file, or of a .dwp package, with --debug-dir",
                  binary_facts(lookup->binary)->path, name ? name : "a .dwo file");
    lookup_find_scopes(lookup, root, queries);
}
