/* From a code file to its unwind table. */
#pragma once

#include "unwind/unwind_table.h"

struct binary;

/* The table borrows the binary, so free it first. It is cheap to make, and opens the debug file
 * only for an address that the file's own rules do not cover. A file without rules gets a table
 * too: NULL means that memory ran out. */
struct unwind_table *dso_unwind_table_new(struct binary *binary, struct error *err);

/* Borrowed from the binary; empty if it has none. */
struct unwind_bytes dso_unwind_section(struct binary *binary, const char *name);

/* Where a Cortex-M's vector table lies. */
bool dso_find_vector_table(const struct binary *binary, uint64_t *table_addr);
