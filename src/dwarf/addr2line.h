/*
 * The source lines and inlined calls at a batch of addresses. Only the units of debug information
 * that hold one of them are read, each once.
 *
 * libdw decodes the DIEs, from sections that Cairn supplies (dwarf_file.h). Line programs are run
 * here (line_table.h).
 */
#pragma once

#include "base/string_pool.h"
#include "elf/binary.h"

/* One function, whichever of its copies an address is in. */
struct source_function {
    string_id linkage_name;
    string_id compiler_name; /* exactly as the compiler knew it, with any suffix */
    string_id scoped_name;   /* "ns::f(int)", where the linkage name is absent or says less; or 0 */
    string_id file;
    uint32_t line;
    bool is_external;     /* so its name alone identifies it */
    bool ignores_symbols; /* which its language spells in a way of its own */
};

/* One copy of a function: out of line, or inlined in another scope. */
struct source_scope {
    uint32_t function;
    uint32_t outer; /* a smaller index, or 0 */
    string_id call_file;
    uint32_t call_line, call_discriminator;
};

/* Zeros are what is not known. */
struct source_place {
    uint32_t scope; /* the innermost */
    string_id file;
    uint32_t line;
    uint32_t discriminator; /* tells apart the basic blocks of one line */
};

/* Row 0 of `functions` and of `scopes` stands for none. */
struct addr2line {
    VECTOR(struct source_place) places; /* one for each address */
    VECTOR(struct source_scope) scopes;
    VECTOR(struct source_function) functions;
    struct string_pool strings;
    bool has_lines;          /* the binary has debug information that can be read */
    struct open_dwarf *open; /* what has been read and inflated, for the next batch; or NULL */
};

/* Appends a place for each address to `map`, which starts as all zeros and serves one binary.
 * Damage is the binary's problem, and leaves places unknown. False only when memory runs out. */
bool addr2line_add(struct addr2line *map, struct binary *binary, const uint64_t *elf_addrs,
                   size_t count, struct error *err);
/* Call it before the binary is freed. */
void addr2line_fini(struct addr2line *map);

/* Frees `open`, and keeps the results. */
void addr2line_close(struct addr2line *map);
/* The memory that `open` may come to take: its sections at their full size. */
size_t addr2line_open_bytes(const struct addr2line *map);
