/*
 * Caches one binary's addr2line results across the intervals of a continuous recording. Some debug
 * information stays open too: rare addresses of the C library keep turning up, and each would
 * inflate its sections again.
 */
#pragma once

#include "base/map.h"
#include "dwarf/addr2line.h"

/* All zeros but `spare_bytes` is an empty one. */
struct line_cache {
    size_t *spare_bytes; /* how much debug information may still be kept open; shared with others */

    struct addr2line known;
    struct map places; /* from an address to its index in `known` */
    size_t open_bytes;
    unsigned idle_turns;
};

void line_cache_fini(struct line_cache *cache);

/* As addr2line_add() on `known`, but only addresses that are new to the cache are looked up. */
bool line_cache_add(struct line_cache *cache, struct binary *binary, const uint64_t *elf_addrs,
                    size_t count, struct error *err);
/* For an address of the latest batch. */
struct source_place line_cache_place(const struct line_cache *cache, uint64_t elf_addr);

/* Call it once in a while: it closes debug information that is no longer used, to make room for
 * another binary's. */
void line_cache_age(struct line_cache *cache);
