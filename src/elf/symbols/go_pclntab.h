/* The table of functions that Go's runtime carries, and that stripping leaves. */
#pragma once

#include "elf/file/elf_file.h"
#include "elf/symbols/symtab.h"

/* Reads the tables of Go 1.18 and later. Adds nothing if there is none, or if it is damaged. */
void go_add_symbols(struct symbols *symbols, const struct elf_file *file);
