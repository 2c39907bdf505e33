/*
 * The pclntab: the table of functions, lines, inlined calls and frame sizes that Go's runtime
 * carries for its own tracebacks, and that stripping leaves. This reads that of Go 1.18 and later.
 */
#pragma once

#include "elf/file/elf_file.h"
#include "elf/symbols/symtab.h"

/* All zeros is none. Once it is read, any thread may use it. It must not outlive its file. */
struct go_table {
    const struct elf_file *file;
    struct buffer bytes;
    struct cursor names, units, files, pc_values, records, index;
    uint64_t text_addr, funcdata_addr;
    unsigned instruction_bytes; /* of the smallest */
    bool is_since_1_20;
};

/* False if the file has none, or a damaged one. */
bool go_table_init(struct go_table *table, const struct elf_file *file);
void go_table_fini(struct go_table *table);

enum go_function_flag {
    GO_TOP_FRAME = 1, /* Go's tracebacks end here */
    GO_WRITES_SP = 2, /* in a way that its frame sizes do not follow */
};

/* What varies with the address inside a function. */
enum go_value { GO_FRAME_SIZE, GO_FILE, GO_LINE, GO_INLINED_CALL, GO_VALUE_COUNT };

struct go_function {
    uint64_t start, end; /* with its padding */
    const char *name;
    uint32_t line; /* 0 before Go 1.20 */
    uint8_t flags;
    uint32_t unit, inline_tree, values[GO_VALUE_COUNT]; /* places in the table */
};

bool go_function_at(const struct go_table *table, uint64_t elf_addr, struct go_function *function);

/* A range of addresses with one value. */
struct go_run {
    uint64_t start, end;
    int32_t value;
};

/* False where the function has no such value, as in its padding. */
bool go_run_at(const struct go_table *table, const struct go_function *function,
               enum go_value which, uint64_t elf_addr, struct go_run *run);

/* "" if it is not known. */
const char *go_file_at(const struct go_table *table, const struct go_function *function,
                       uint64_t elf_addr);

struct go_inlined_call {
    const char *name;
    uint32_t line;      /* where the callee starts; 0 before Go 1.20 */
    uint64_t call_addr; /* an instruction that has the call's own file, line and inlined call */
};

/* The innermost at an address. False in the function's own code. */
bool go_inlined_call_at(const struct go_table *table, const struct go_function *function,
                        uint64_t elf_addr, struct go_inlined_call *call);

/* Adds nothing if the file has no table. */
void go_add_symbols(struct symbols *symbols, const struct elf_file *file);
