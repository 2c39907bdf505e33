/* The state of one addr2line batch, and its steps. */
#pragma once

#include "base/bsearch.h"
#include "base/map.h"
#include "dwarf/addr2line.h"
#include "dwarf/line_table.h"
#include "dwarf/split_unit.h"

#define NO_UNIT UINT64_MAX

/* One address. */
struct query {
    uint64_t address;
    uint64_t unit; /* its offset in .debug_info, or NO_UNIT */
    size_t index;  /* in the batch */
    struct source_place place;
    bool has_row;
};

/* Part of an array that is in address order. */
struct queries {
    struct query *first, *end;
};

struct lookup {
    struct addr2line *map;
    struct binary *binary;
    const struct symbols *symbols;
    size_t first_function;     /* of the map, that this batch adds */
    struct dwarf_file *file;   /* borrowed from the map */
    struct split_file package; /* once a unit has been found in it */
    struct split_unit *split;  /* while its DIEs are read */
    struct map line_tables;    /* by the address of a unit's libdw object; NULL for none */
    struct map by_origin;      /* functions, by the address of the DIE that their copies refer to */
    struct map by_declaration; /* functions, by a hash of name, file and line */
    struct arena arena;
    struct buffer text;
    int language;      /* of the present unit */
    bool unit_damaged; /* likewise */
    bool out_of_memory;
};

/* The first whose address is at least `address`. */
static inline struct query *queries_from(struct queries queries, uint64_t address)
{
    size_t count = (size_t)(queries.end - queries.first);
    return queries.first + COUNT_LEADING(i, count, queries.first[i].address < address);
}

/* Linkers leave what describes a discarded function at address 0, where it lies over live code. */
bool lookup_is_live(const struct lookup *lookup, uint64_t start, uint64_t end);

string_id lookup_intern(struct lookup *lookup, const char *text, size_t length);

/* That of the unit that holds a DIE; NULL if it has none. */
struct line_table *lookup_line_table(struct lookup *lookup, Dwarf_Die *die);
string_id lookup_path(struct lookup *lookup, struct line_table *table, uint64_t file);

/* units.c: sets the `unit` of each query. */
void lookup_find_units(struct lookup *lookup, struct queries queries);

/* split.c: lookup_find_scopes() for a unit of the binary, or for its other part if it was split. */
void lookup_find_unit_scopes(struct lookup *lookup, Dwarf_Die *root, struct queries queries);

/* scopes.c: sets the scope of each of one unit's queries. */
void lookup_find_scopes(struct lookup *lookup, Dwarf_Die *root, struct queries queries);

/* functions.c: the function of which a DIE describes a copy. `symbol` is the copy's, or NULL. */
uint32_t lookup_function(struct lookup *lookup, Dwarf_Die *die, const struct symbol *symbol);
/* After the last unit: gives public names to functions that were seen only inlined or in part. */
void lookup_finalize_functions(struct lookup *lookup);

/* Interns what `text` holds. */
static inline string_id lookup_intern_text(struct lookup *lookup)
{
    const char *text = buffer_text(&lookup->text);
    lookup->out_of_memory |= lookup->text.failed;
    return lookup_intern(lookup, text, strlen(text));
}
