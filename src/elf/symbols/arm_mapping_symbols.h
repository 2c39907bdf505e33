/* Arm's mapping symbols ($a, $t, $x, $d), which tell data from instructions within a section. */
#pragma once

#include "elf/file/elf_file.h"

struct mapping_symbol {
    uint64_t address;
    uint32_t number; /* in the symbol table: of several at one address, the last counts */
    char kind;       /* the letter after the dollar: 'd' for data, 't' for Thumb, 'a' or 'x' */
};

/* All zeros is none. */
struct mapping_symbols {
    VECTOR(struct mapping_symbol) rows; /* in address order */
};

/* False when memory runs out. */
bool mapping_symbols_init(struct mapping_symbols *marks, const struct elf_file *file);
void mapping_symbols_fini(struct mapping_symbols *marks);

/* The kind at an address, or 0; and how many bytes lie before the next mark. */
char mapping_symbols_at(const struct mapping_symbols *marks, uint64_t address, uint64_t *room);
