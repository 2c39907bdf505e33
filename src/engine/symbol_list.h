/* The functions of one binary that match a pattern. */
#pragma once

#include "base/arena.h"
#include "elf/binary.h"

struct listed_symbol {
    const struct symbol *symbol;
    const char *shown;
};

/* Set the first two members; the rest starts as zeros. */
struct symbol_list {
    const struct symbols *symbols;
    bool no_demangle;
    VECTOR(struct listed_symbol) entries; /* in the order of their names */
    struct arena names;
    struct buffer text;
    bool failed;
};

/* `pattern` is an exact name, or else a prefix, or else a glob; NULL matches all. */
bool symbol_list_init(struct symbol_list *listing, const char *pattern, struct error *err);
void symbol_list_fini(struct symbol_list *listing);
