#include "dwarf/struct_layout.h"

#include <dwarf.h>

#include "base/text.h"
#include "dwarf/dwarf_file.h"

enum { MOST_TYPE_HOPS = 16 };

struct search {
    struct dwarf_file file;
    const struct member_name *names;
    struct member_place *places;
    size_t count;
    uint64_t unresolved; /* a bit for each name whose structure has not been met */
};

static const char *name_of(struct dwarf_file *file, Dwarf_Die *die)
{
    const char *name = dwarf_file_string(file, dwarf_attr(die, DW_AT_name, &(Dwarf_Attribute){0}));
    return name ? name : "";
}

static uint64_t number_of(Dwarf_Die *die, unsigned attribute)
{
    return attribute_number(dwarf_attr(die, attribute, &(Dwarf_Attribute){0}));
}

/* Moves from a member, or an array, to its type, past typedefs and qualifiers. */
static bool go_to_type(struct dwarf_file *file, Dwarf_Die *die)
{
    for (unsigned hops = 0; hops < MOST_TYPE_HOPS; hops++) {
        if (!dwarf_file_follow(file, dwarf_attr(die, DW_AT_type, &(Dwarf_Attribute){0}), die))
            return false;
        int tag = dwarf_tag(die);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_atomic_type)
            return true;
    }
    return false;
}

static uint64_t size_of(struct dwarf_file *file, Dwarf_Die type)
{
    uint64_t count = 1;
    Dwarf_Die range;
    if (dwarf_tag(&type) == DW_TAG_array_type && dwarf_child(&type, &range) == 0) {
        count = dwarf_hasattr(&range, DW_AT_count) ? number_of(&range, DW_AT_count)
                                                   : number_of(&range, DW_AT_upper_bound) + 1;
        if (!go_to_type(file, &type))
            return 0;
    }
    bool is_pointer = dwarf_tag(&type) == DW_TAG_pointer_type;
    return count *
           (is_pointer ? file->elf_file->facts.pointer_size : number_of(&type, DW_AT_byte_size));
}

/* Before DWARF 3 it is an expression. */
static uint64_t offset_of(Dwarf_Die *member)
{
    Dwarf_Attribute room, *location = dwarf_attr(member, DW_AT_data_member_location, &room);
    Dwarf_Block block;
    if (!location || dwarf_formblock(location, &block) != 0)
        return attribute_number(location);
    struct cursor in = cursor_over(block.data, block.length);
    return cursor_u8(&in) == DW_OP_plus_uconst ? cursor_uleb(&in) : 0;
}

static bool go_to_member(struct dwarf_file *file, Dwarf_Die *die, const char *name, size_t length)
{
    for (int status = dwarf_child(die, die); status == 0; status = dwarf_siblingof(die, die)) {
        const char *found = name_of(file, die);
        if (dwarf_tag(die) == DW_TAG_member && strlen(found) == length &&
            !memcmp(found, name, length))
            return true;
    }
    return false;
}

static struct member_place place_in(struct dwarf_file *file, Dwarf_Die die, const char *path)
{
    uint64_t offset = 0;
    for (size_t length; *path; path += length + (path[length] == '.')) {
        length = strcspn(path, ".");
        if (!go_to_member(file, &die, path, length))
            return (struct member_place){0};
        offset += offset_of(&die);
        if (!go_to_type(file, &die))
            return (struct member_place){0};
    }
    return (struct member_place){offset, size_of(file, die)};
}

static void search_unit(struct search *search, Dwarf_Die die)
{
    dwarf_file_fill(&search->file, &die);
    for (int status = dwarf_child(&die, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) != DW_TAG_structure_type || !dwarf_haschildren(&die))
            continue;
        const char *tag = name_of(&search->file, &die);
        for (size_t i = 0; i < search->count; i++) {
            if (search->unresolved >> i & 1 && text_equal(search->names[i].structure, tag)) {
                search->places[i] = place_in(&search->file, die, search->names[i].path);
                search->unresolved &= ~(UINT64_C(1) << i);
            }
        }
    }
}

void struct_layout_find(const struct elf_file *file, const struct member_name *names,
                        struct member_place *places, size_t count)
{
    struct search search = {.names = names, places, count};
    search.unresolved = (UINT64_C(1) << search.count) - 1;
    memset(places, 0, count * sizeof *places);
    Dwarf_Die root;
    uint64_t offset = 0;
    if (dwarf_file_init(&search.file, file))
        while (search.unresolved && dwarf_file_root(&search.file, offset, &root, &offset))
            search_unit(&search, root);
    dwarf_file_fini(&search.file);
}
