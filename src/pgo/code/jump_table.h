/* Where a `switch` leads, by the tables that compilers write for x86-64. */
#pragma once

#include "pgo/code/function_code.h"

struct jump_table {
    uint64_t address; /* 0 if it is not known */
    unsigned entry_size;
    size_t most_entries; /* up to the next thing that the function refers to */
};

/* The table of an indirect jump. */
struct jump_table jump_table_find(const struct function_code *code, const struct binary *binary,
                                  uint32_t jump);

/* The instruction that an entry leads to; NO_INSTRUCTION for the first past the table's end.
 * Clang's unreachable cases lead to the function's end, and give the number of its instructions. */
uint32_t jump_table_target(const struct function_code *code, const struct binary *binary,
                           struct jump_table table, size_t entry);
