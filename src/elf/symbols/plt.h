/* Names the stubs through which code calls into other libraries. */
#pragma once

#include "elf/file/elf_file.h"
#include "elf/symbols/symtab.h"

/* Adds such rows as "strlen@plt" to a table that is being built, whose text holds the names of the
 * file's dynamic table from `names_start` on. */
void plt_add_stubs(struct symbols *symbols, const struct elf_file *file, size_t names_start);
