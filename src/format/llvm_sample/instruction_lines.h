/* The line and the inlined calls of each counted instruction, in LLVM's terms. */
#pragma once

#include "dwarf/addr2line.h"
#include "format/llvm_sample/sample_tree.h"
#include "pgo/execution_counts.h"

struct function_lines {
    const struct source_place *places; /* by instruction; a scope of 0 where it has no line */
    const char *name;                  /* NULL if none has */
};

/* Finish it before the binary is freed. */
struct instruction_lines {
    struct addr2line map;
    VECTOR(struct function_lines) functions; /* numbered as in the counts */
};

/* Says which flags the binary lacks. Finish it either way. */
bool instruction_lines_init(struct instruction_lines *lines, const struct execution_counts *counts,
                            const struct monitor *monitor, struct error *err);
void instruction_lines_fini(struct instruction_lines *lines);

const char *name_of_scope(const struct instruction_lines *lines, uint32_t scope);
line_key key_of_place(const struct instruction_lines *lines, struct source_place place);
/* Of the call that an inlined scope replaced. */
line_key key_of_scope(const struct instruction_lines *lines, uint32_t scope);
/* How many iterations of the source's loop one run of the instruction stands for. */
uint32_t duplication_factor(struct source_place place);
