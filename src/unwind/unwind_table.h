/*
 * The unwind rules of one code file, for all the processes that map it. Nothing is parsed until an
 * address is asked about, and each address's rule is then kept. Damage costs rules, never more.
 * Any thread may use a table at any time.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "unwind/frame/unwind_source.h"

struct unwind_table;

/* `source` is copied. NULL only when memory runs out. */
struct unwind_table *unwind_table_new(const struct unwind_source *source, struct error *err);
void unwind_table_free(struct unwind_table *table);
DEFINE_AUTO(unwind_table);

/* Takes over an extension, which may be NULL, before the table's first use. */
struct unwind_extension;
void unwind_table_extend(struct unwind_table *table, struct unwind_extension *extension);

/* The function around an address, by the range of its rules; or, if it has neither rules nor a
 * symbol, by its instructions. This names stripped code. All the stubs of a PLT may share one
 * range. */
bool unwind_table_function(struct unwind_table *table, uint64_t elf_addr,
                           struct unwind_range *function);

/* Whether a stack is complete if this return address is its outermost: for callchains that the
 * kernel walked. */
bool unwind_table_is_outermost(struct unwind_table *table, uint64_t return_elf_addr);
