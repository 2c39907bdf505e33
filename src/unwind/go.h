/* Go's runtime moves between stacks, and its rules do not say where. Its functions' names do. */
#pragma once

#include "unwind/frame/unwind_row.h"
#include "unwind/unwind_table.h"

/* False for code that follows its rules. */
bool go_row(const struct unwind_table *table, uint64_t elf_addr, bool is_return,
            struct unwind_row *row);
