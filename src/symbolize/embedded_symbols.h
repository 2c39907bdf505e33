/* Names that a source carries for ranges of run-time addresses. All zeros is none. */
#pragma once

#include "profile/profile.h"

struct embedded_symbol {
    int32_t pid;
    uint64_t start, end;
    const char *name;
    enum code_kind kind;
    uint32_t arrival; /* set when it is added: of those that start together, the last counts */
};

struct embedded_symbols {
    VECTOR(struct embedded_symbol) rows;
    size_t bounds[64]; /* of sorted runs, each over twice as long as the next */
    size_t runs;       /* the rows from `bounds[runs]` on are not sorted */
    struct arena text;
};

void embedded_symbols_fini(struct embedded_symbols *names);

/* Copies the name. False when memory runs out. */
bool embedded_symbols_add(struct embedded_symbols *names, struct embedded_symbol name);

/* The process's own, or else one given for all; or NULL. */
const struct embedded_symbol *embedded_symbols_find(struct embedded_symbols *names, int32_t pid,
                                                    uint64_t runtime_addr);
