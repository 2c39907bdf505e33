/*
 * The contents of one section, filled in as they are needed: a plain one by the page, a compressed
 * one at least up to the furthest byte asked for. What has not been filled reads as zeros and costs
 * no memory, so libdw can be handed the whole of it. Unlike a mapping, it survives a file that
 * shrinks.
 */
#pragma once

#include "elf/file/elf_file.h"

/* All zeros is an absent section. */
struct section {
    uint8_t *bytes; /* a NUL follows the last */
    size_t size;
    bool damaged;   /* something could not be read or decompressed */
    bool too_large; /* and that because it expands past DEFAULT_EXPANSION_BYTES */

    const struct elf_file *file;
    uint64_t file_offset, file_end; /* of a compressed one: what is still unread */
    uint8_t *has_page;
    struct inflater *inflater;
};

/* Finds ".debug_x" as ".zdebug_x" too. False if there is none, or with `damaged` set. */
bool section_init(struct section *section, const struct elf_file *file, const char *name);
/* For one that has no header: as much as the file holds at an address. */
void section_init_at(struct section *section, const struct elf_file *file, uint64_t address,
                     uint64_t size);
void section_fini(struct section *section);

/* Fills as much of that range as the section holds, and gives a cursor over it. */
struct cursor section_range(struct section *section, uint64_t offset, uint64_t size);

static inline struct cursor section_whole(struct section *section)
{
    return section_range(section, 0, section->size);
}

/* Fills the string at an offset; NULL if that is outside the section. */
const char *section_string(struct section *section, uint64_t offset);

static inline bool section_holds(const struct section *section, const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)section->bytes < section->size;
}

bool elf_file_has_dwarf(const struct elf_file *file);
