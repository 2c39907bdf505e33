/*
 * The part of a unit that -gsplit-dwarf moved out of the binary. libdw would open and map its file
 * by itself, whatever that is. So it is never asked to, and sees the part as a file of its own;
 * what the part inherits from its skeleton in the binary is supplied here.
 */
#pragma once

#include "dwarf/split_file.h"

/* Set the first two members. */
struct split_unit {
    struct dwarf_file *skeleton_file;
    Dwarf_Die skeleton;

    struct dwarf_view view;
    Dwarf_Die root;
    struct cursor parts[DEBUG_SECTION_COUNT];
    Dwarf_Half version;
    uint8_t address_size, offset_size;
};

/* False unless the file has the skeleton's other part; then another file may be tried. The file
 * must outlive the unit. */
bool split_unit_open(struct split_unit *unit, struct split_file *file);
void split_unit_fini(struct split_unit *unit);

/* As dwarf_ranges(), for one of its DIEs. */
ptrdiff_t split_unit_ranges(struct split_unit *unit, Dwarf_Die *die, ptrdiff_t at, Dwarf_Addr *base,
                            Dwarf_Addr *start, Dwarf_Addr *end);
