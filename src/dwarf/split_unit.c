#include "dwarf/split_unit.h"

#include <dwarf.h>

void split_unit_fini(struct split_unit *unit)
{
    dwarf_view_fini(&unit->view);
}

/* From where the skeleton says that this unit's share of a section of the binary starts. */
static struct cursor inherit(struct split_unit *unit, enum dwarf_section section, unsigned base)
{
    Dwarf_Attribute attribute;
    uint64_t offset = attribute_number(dwarf_attr(&unit->skeleton, base, &attribute));
    struct cursor in = section_contents(&unit->skeleton_file->sections[section]);
    cursor_skip(&in, offset);
    return cursor_slice(&in, cursor_left(&in));
}

static bool find_root(struct split_unit *unit, uint64_t wanted_id)
{
    uint8_t type;
    uint64_t id;
    for (Dwarf_CU *each = NULL;
         dwarf_get_units(unit->view.dwarf, each, &each, NULL, NULL, NULL, NULL) == 0;)
        if (dwarf_cu_info(each, &unit->version, &type, &unit->root, NULL, &id, &unit->address_size,
                          &unit->offset_size) == 0 &&
            type == DW_UT_split_compile && id == wanted_id)
            return true;
    return false;
}

bool split_unit_open(struct split_unit *unit, struct split_file *file)
{
    Dwarf_Half version;
    uint64_t id;
    split_unit_fini(unit);
    if (dwarf_cu_info(unit->skeleton.cu, &version, NULL, NULL, NULL, &id, NULL, NULL) != 0 ||
        !split_file_parts(file, id, unit->parts))
        return false;
    unit->parts[DEBUG_ADDR] =
        inherit(unit, DEBUG_ADDR, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base);
    unit->parts[DEBUG_RANGES] = inherit(unit, DEBUG_RANGES, DW_AT_GNU_ranges_base);
    return dwarf_view_init(&unit->view, file->elf_file, unit->parts) && find_root(unit, id);
}

struct range_list {
    const struct split_unit *unit;
    struct cursor in;
    uint64_t base, start, end;
};

static uint64_t read_address(struct range_list *list)
{
    return cursor_uint(&list->in, list->unit->address_size);
}

static uint64_t read_indexed_address(struct range_list *list)
{
    return dwarf_table_entry(list->unit->parts[DEBUG_ADDR], cursor_uleb(&list->in),
                             list->unit->address_size);
}

/* Before DWARF 5. Like the next, false at the end; an entry that sets the base sets no range. */
static bool read_pair(struct range_list *list)
{
    uint64_t first = read_address(list), second = read_address(list);
    if (first == (list->unit->address_size == 4 ? UINT32_MAX : UINT64_MAX)) {
        list->base = second;
        return true;
    }
    list->start = list->base + first;
    list->end = list->base + second;
    return first || second;
}

static bool read_entry(struct range_list *list)
{
    uint8_t kind = cursor_u8(&list->in);
    uint64_t (*address)(struct range_list *) =
        kind < DW_RLE_offset_pair ? read_indexed_address : read_address;
    switch (kind) {
    case DW_RLE_base_addressx:
    case DW_RLE_base_address:
        list->base = address(list);
        return true;
    case DW_RLE_startx_endx:
    case DW_RLE_start_end:
        list->start = address(list);
        list->end = address(list);
        return true;
    case DW_RLE_startx_length:
    case DW_RLE_start_length:
        list->start = address(list);
        list->end = list->start + cursor_uleb(&list->in);
        return true;
    case DW_RLE_offset_pair:
        list->start = list->base + cursor_uleb(&list->in);
        list->end = list->base + cursor_uleb(&list->in);
        return true;
    default:
        return false;
    }
}

/* Reads the offset itself: libdw would add a base from a skeleton that it has never seen. */
static uint64_t list_offset(const struct split_unit *unit, Dwarf_Attribute *ranges)
{
    enum { HEADER_BYTES = 8 }; /* after the length */
    if (ranges->form != DW_FORM_rnglistx) {
        struct cursor info = unit->parts[DEBUG_INFO];
        cursor_skip(&info, (uint64_t)(ranges->valp - info.next));
        return cursor_uint(&info, unit->offset_size);
    }
    struct cursor offsets = unit->parts[DEBUG_RNGLISTS];
    unsigned offset_size;
    dwarf_initial_length(&offsets, &offset_size);
    cursor_skip(&offsets, HEADER_BYTES);
    return cursor_offset(&offsets) +
           dwarf_table_entry(offsets, attribute_number(ranges), offset_size);
}

ptrdiff_t split_unit_ranges(struct split_unit *unit, Dwarf_Die *die, ptrdiff_t at, Dwarf_Addr *base,
                            Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute ranges;
    if (!dwarf_attr(die, DW_AT_ranges, &ranges))
        return dwarf_ranges(die, at, base, start, end);
    if (!at && dwarf_lowpc(&unit->skeleton, base) != 0)
        *base = 0;
    bool is_old = unit->version < 5;
    struct range_list list = {unit, unit->parts[is_old ? DEBUG_RANGES : DEBUG_RNGLISTS], *base};
    cursor_seek(&list.in, at ? (uint64_t)at : list_offset(unit, &ranges));
    while (list.start >= list.end)
        if (!(is_old ? read_pair : read_entry)(&list) || list.in.failed)
            return 0;
    *base = list.base;
    *start = list.start;
    *end = list.end;
    return (ptrdiff_t)cursor_offset(&list.in);
}
