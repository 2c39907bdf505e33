/* Builds the table of a binary's functions. */
#pragma once

#include "elf/file/elf_file.h"
#include "elf/symbols/symtab.h"

struct elf_symbols_result {
    bool has_full_table;
    bool damaged;
};

/* Fills and finishes `symbols`, which starts as all zeros. `debug_file` may be NULL. */
struct elf_symbols_result elf_symbols_read(struct symbols *symbols, const struct elf_file *file,
                                           const struct elf_file *debug_file);
