/*
 * One file's DWARF, as libdw sees it. The three large sections are filled only where they are
 * needed, so DIEs and strings must be reached through these functions.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/file/section.h"

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_STR,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ABBREV,
    DEBUG_ADDR,
    DEBUG_STR_OFFSETS,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_SECTION_COUNT
};

/* libdw, over bytes that somebody else holds. All zeros is none. */
struct dwarf_view {
    struct view_image *image;
    Elf *elf;
    Dwarf *dwarf;
};

/* False if libdw cannot read it. Finish it either way. */
bool dwarf_view_init(struct dwarf_view *view, const struct elf_file *elf_file,
                     const struct cursor parts[DEBUG_SECTION_COUNT]);
void dwarf_view_fini(struct dwarf_view *view);

struct unit_extent {
    uint64_t start, root, end; /* offsets in .debug_info */
    bool is_filled;
};

/* All zeros is none. */
struct dwarf_file {
    const struct elf_file *elf_file;
    struct section sections[DEBUG_SECTION_COUNT];
    struct dwarf_view view;
    VECTOR(struct unit_extent) units; /* those whose headers have been read */
    struct dwarf_file *shared;        /* dwz's common file, borrowed; or NULL */
    bool damaged;
};

/* False if libdw cannot read it. Finish it either way. */
bool dwarf_file_init(struct dwarf_file *file, const struct elf_file *elf_file);
void dwarf_file_fini(struct dwarf_file *file);

void dwarf_file_share(struct dwarf_file *file, struct dwarf_file *shared);

/* Of it or of its shared file. */
bool dwarf_file_is_damaged(const struct dwarf_file *file);

/* The root DIE of the unit at an offset, and where the next starts. False at the end. The root's
 * own attributes can be read; its children once dwarf_file_fill() has been called. */
bool dwarf_file_root(struct dwarf_file *file, uint64_t unit_offset, Dwarf_Die *root,
                     uint64_t *next_offset);

/* Fills the whole unit that holds a DIE. */
void dwarf_file_fill(struct dwarf_file *file, const Dwarf_Die *die);

/* `file`, or its shared file if the DIE is there. */
struct dwarf_file *dwarf_file_of(struct dwarf_file *file, const Dwarf_Die *die);

/* Both take NULL for an attribute that is absent. */
const char *dwarf_file_string(struct dwarf_file *file, Dwarf_Attribute *attribute);
bool dwarf_file_follow(struct dwarf_file *file, Dwarf_Attribute *reference, Dwarf_Die *target);

/* 0 if it is absent. */
uint64_t attribute_number(Dwarf_Attribute *attribute);

/* Passes the length that starts a unit of any DWARF section, and gives the size of its offsets. */
uint64_t dwarf_initial_length(struct cursor *in, unsigned *offset_size);

/* One of the numbers of `size` bytes that start where the cursor is; 0 past the end. */
uint64_t dwarf_table_entry(struct cursor table, uint64_t index, unsigned size);

/* Over all of a section, whether it has been filled or not. */
struct cursor section_contents(const struct section *section);
