/* Where the members of C structures lie, by a file's debug information. */
#pragma once

#include "elf/file/elf_file.h"

struct member_name {
    const char *structure; /* its tag */
    const char *path;      /* such as "base.state"; "" is the whole structure */
};

/* In bytes. All zeros is a member that was not found. */
struct member_place {
    uint32_t offset, size;
};

/* Fills a place for each of under 64 names, from the first definition of its structure. */
void struct_layout_find(const struct elf_file *file, const struct member_name *names,
                        struct member_place *places, size_t count);
