/*
 * One unit's line table, of DWARF 2 to 5. libdw's reader keeps every row, and sorts those of
 * discarded functions in among the live ones; this one keeps none, and knows its sequences.
 */
#pragma once

#include "base/string_pool.h"
#include "dwarf/dwarf_file.h"

struct line_file {
    const char *name;
    uint64_t folder;
    string_id path; /* 0 until it is asked for */
};

struct line_table {
    const char *build_folder;
    VECTOR(const char *) folders;
    VECTOR(struct line_file) files; /* by the numbers that rows and DIEs use */
    struct cursor program, operand_counts;
    uint8_t instruction_bytes, line_range, opcode_base;
    int8_t line_base;
};

/* False if it is damaged or memory runs out. Finish it either way. `build_folder` may be NULL. */
bool line_table_init(struct line_table *table, struct dwarf_file *file, uint64_t offset,
                     const char *build_folder);
void line_table_fini(struct line_table *table);

/* The plainest spelling of a file's path; 0 for no such file. False when memory runs out. */
bool line_table_path(struct line_table *table, uint64_t file, struct string_pool *strings,
                     string_id *path);

struct line_row {
    uint64_t address, file;
    uint32_t line, discriminator;
    bool ends_sequence; /* only its address counts */
};

/* A place in a table's program. Start with line_table_rows(); a copy goes on by itself. */
struct line_rows {
    const struct line_table *table;
    struct cursor in; /* has failed if the program is damaged */
    struct line_row row;
};

struct line_rows line_table_rows(const struct line_table *table);

/* False at the end. */
bool line_rows_next(struct line_rows *rows);
