/* Symbolization by a table of symbols. */
#pragma once

#include "base/map.h"
#include "symbolize/frames/location_batch.h"

/* Set the first four members; the table may be NULL. Failures stick in the profile. */
struct symtab_frames {
    struct profile *profile;
    module_id module;
    const struct symbols *symbols;
    struct unwind_table *table;
    struct map functions; /* by the address of their symbol */
    struct buffer text;
};

void symtab_frames_fini(struct symtab_frames *symtab);

/* A row that is not yet interned, with its names and its module. */
struct function function_from_linkage_name(struct profile *profile, module_id module,
                                           const char *linkage_name, size_t length);

/* The whole function of which the symbol is a part or a copy. */
function_id function_of_symbol(struct symtab_frames *symtab, const struct symbol *symbol);

/* By its symbol, or else as "libfoo.so+0x1a40" by where its function starts. */
function_id function_at(struct symtab_frames *symtab, uint64_t elf_addr);
