/*
 * The executable memory of a process. An address space that is shared never changes: a new mapping
 * makes a copy, which goes on sharing all but the mappings nearby. So a fork costs nothing, and a
 * worker reads the space of a sample's moment while the process goes on.
 *
 * One thread shares, releases and maps. Any thread may look up.
 */
#pragma once

#include "process/dso_cache.h"
#include "unwind/walk.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_offset;
    struct dso *file;      /* NULL for anonymous memory */
    bool at_elf_addresses; /* as firmware is */
};

struct address_space {
    VECTOR(struct mapping_run *) runs; /* in address order, not overlapping */
    uint64_t version;                  /* as in struct unwind_space */
    size_t users;
};

/* NULL is an empty address space, here and below. */
struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);

static inline uint64_t address_space_version(const struct address_space *space)
{
    return space ? space->version : 0;
}

/* Puts a mapping over whatever was there. False when memory runs out. */
bool address_space_map(struct address_space **space, struct mapping mapping, uint64_t version);

/* NULL if nothing is mapped there. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr);

/* The last one of a file that ends at or below an address, which may lie in that file's data. */
const struct mapping *address_space_file_below(const struct address_space *space,
                                               uint64_t runtime_addr);

/* What a mapping turns out to hold, once its file is loaded. */
struct mapped_code {
    struct code_region region;
    struct dso *file; /* NULL for JIT code */
};

struct mapped_code mapping_code(const struct mapping *mapping);
