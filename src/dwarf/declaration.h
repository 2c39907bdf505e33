/* What the DIEs of a function say about how it was declared. */
#pragma once

#include "dwarf/lookup.h"

/* Of references from one DIE to the next, and of scopes around one. Loops end here. */
enum { MOST_STEPS = 32 };

/* What a DIE and those that it refers to say. The nearest that says a thing counts. */
struct declaration {
    struct lookup *lookup;
    Dwarf_Die die; /* the one being read, and in the end the last of them */
    const char *name, *linkage_name;
    string_id file;
    uint32_t line;
    bool is_external;
    Dwarf_Attribute next;
};

struct declaration declaration_of(struct lookup *lookup, const Dwarf_Die *die);

/*
 * "ns::f(int)" for a C++ function that has a name. GCC gives no linkage name to what cannot be seen
 * from another unit. One without a file or a line gets those of the nearest scope around it.
 */
string_id declaration_spell(struct declaration *said);

/* The same without parameters, and with another separator: "unit.procedure". */
string_id declaration_spell_path(struct declaration *said, const char *separator);
