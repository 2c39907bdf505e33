/* A .dwo file, or a .dwp package of many: where each unit's part of each section is. */
#pragma once

#include "dwarf/dwarf_file.h"

/* All zeros is none. */
struct split_file {
    struct elf_file *elf_file;
    struct section sections[DEBUG_SECTION_COUNT];
    struct section index; /* of a package */
};

/* Takes over `elf_file`. */
void split_file_init(struct split_file *file, struct elf_file *elf_file);
void split_file_fini(struct split_file *file);

/* Reads the parts in which the unit with this ID is, if it is in the file at all. */
bool split_file_parts(struct split_file *file, uint64_t unit_id,
                      struct cursor parts[DEBUG_SECTION_COUNT]);
