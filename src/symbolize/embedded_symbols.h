/* Names that a source carries for ranges of run-time addresses. All zeros is none. */
#pragma once

#include "profile/profile.h"

struct given_name {
    int32_t pid;
    uint64_t start, end;
    const char *name;
    enum code_kind kind;
    uint32_t arrival; /* set when it is added: of those that start together, the last counts */
};

struct given_names {
    VECTOR(struct given_name) rows;
    size_t bounds[64]; /* of sorted runs, each over twice as long as the next */
    size_t runs;       /* the rows from `bounds[runs]` on are not sorted */
    struct arena text;
};

void given_names_fini(struct given_names *names);

/* Copies the name. False when memory runs out. */
bool given_names_add(struct given_names *names, struct given_name name);

/* The process's own, or else one given for all; or NULL. */
const struct given_name *given_names_find(struct given_names *names, int32_t pid,
                                          uint64_t runtime_addr);
