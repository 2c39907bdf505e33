/* The inside of a table, for the walker. */
#pragma once

#include "unwind/cfi/cfi_program.h"
#include "unwind/rule_cache.h"

struct unwind_table {
    struct rule_cache cache;
    const struct machine *machine; /* NULL for an architecture without one */
    struct unwind_source source;
    struct cfi_section eh_frame, debug_frame;
    bool tried_debug_frame;
    struct cfi_bookmarks bookmarks;
};

/* Works a row out from the best source that covers the address. The table must have a machine. */
void table_row_at(struct unwind_table *table, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row);

/* The symbol at an address, or NULL. */
const char *table_symbol(const struct unwind_table *table, uint64_t elf_addr,
                         struct unwind_range *range);

/* Whether the address is in a function that is known, by its name, to have no caller. */
bool table_names_an_entry(const struct unwind_table *table, uint64_t elf_addr);
