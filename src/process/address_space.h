/* The executable memory of a process. Processes share one from a fork until either changes it. */
#pragma once

#include "process/dso_cache.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_offset;
    struct dso *file; /* NULL for anonymous memory */
    bool has_bias;    /* worked out when a sample first needs it */
    uint64_t load_bias;
};

struct address_space {
    VECTOR(struct mapping_run *) runs; /* in address order, not overlapping */
    uint64_t version;                  /* as in struct unwind_space */
    size_t users;
};

/* NULL is an empty address space, here and below. */
struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);

/* Puts a mapping over whatever was there. False when memory runs out. */
bool address_space_map(struct address_space **space, struct mapping mapping, uint64_t version);

/* NULL if nothing is mapped there. */
struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr);
