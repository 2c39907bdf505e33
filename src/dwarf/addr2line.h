/*
 * The source lines and inlined calls at a batch of addresses. Only the units of debug information
 * that hold one of them are read, each once, and nothing of them is kept afterwards.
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
    string_id scoped_name; /* "ns::f(int)", where C++ was given no linkage name; otherwise 0 */
    string_id file;
    uint32_t line;
    bool is_external; /* so its name alone identifies it */
};

/* One copy of a function: out of line, or inlined in another scope. */
struct source_scope {
    uint32_t function;
    uint32_t outer; /* a smaller index, or 0 */
    string_id call_file;
    uint32_t call_line;
};

/* Zeros are what is not known. */
struct source_place {
    uint32_t scope; /* the innermost */
    string_id file;
    uint32_t line;
};

/* Row 0 of `functions` and of `scopes` stands for none. */
struct addr2line {
    VECTOR(struct source_place) places; /* one for each address */
    VECTOR(struct source_scope) scopes;
    VECTOR(struct source_function) functions;
    struct string_pool strings;
    bool has_lines; /* the binary has debug information that can be read */
};

/* Fills `map`, which starts as all zeros. Damage is the binary's problem, and leaves places
 * unknown. False only when memory runs out. */
bool addr2line_init(struct addr2line *map, struct binary *binary, const uint64_t *elf_addrs,
                    size_t count, struct error *err);
void addr2line_fini(struct addr2line *map);

/* A binary's debug information, with what has been read and inflated of it. */
struct open_dwarf;
void open_dwarf_free(struct open_dwarf *open);
/* The memory that its sections take. */
size_t open_dwarf_bytes(const struct open_dwarf *open);

/* As addr2line_init(), but goes on with `*open`, which may be NULL, and leaves there what can
 * serve the next call. That must be freed before the binary. */
bool addr2line_init_open(struct addr2line *map, struct binary *binary, struct open_dwarf **open,
                         const uint64_t *elf_addrs, size_t count, struct error *err);
