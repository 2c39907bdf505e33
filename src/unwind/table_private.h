/* The inside of a table, for the walker. */
#pragma once

#include <pthread.h>

#include "unwind/cfi/cfi_program.h"
#include "unwind/rule_map.h"
#include "unwind/unwind_table.h"

struct unwind_table {
    const struct machine *machine; /* NULL for an architecture without one */
    struct unwind_source source;
    struct unwind_extension *extension; /* or NULL */
    struct rule_map short_rules;
    struct rule_map rows;             /* only those that the full evaluator has asked for */
    struct rule_map return_addresses; /* those that guesses have led to */

    pthread_mutex_t lock; /* guards additions to the maps, and all below */
    struct arena row_arena;
    struct cfi_section eh_frame, debug_frame;
    bool tried_debug_frame;
    struct cfi_bookmarks bookmarks;
    struct inference *inference;
    bool tried_inference;
};

static inline void table_unlock(struct unwind_table **table)
{
    pthread_mutex_unlock(&(*table)->lock);
}

/* Holds the lock to the end of the scope. */
#define LOCK_TABLE(table)               \
    pthread_mutex_lock(&(table)->lock); \
    __attribute__((cleanup(table_unlock), unused)) struct unwind_table *locked = (table)

/* Works a row out from the best source that covers the address. The table must have a machine, and
 * be locked. */
void table_row_at(struct unwind_table *table, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row);

/* Likewise from the instructions alone, whatever covers them. */
void table_inferred_row_at(struct unwind_table *table, uint64_t elf_addr, bool is_return,
                           struct unwind_row *row);

/* The symbol at an address, or NULL. */
static inline const char *table_symbol(const struct unwind_table *table, uint64_t elf_addr,
                                       struct unwind_range *range)
{
    return source_symbol(&table->source, elf_addr, range);
}

/* Whether the address is in a function that is known, by its name, to have no caller. */
bool table_names_an_entry(const struct unwind_table *table, uint64_t elf_addr);
