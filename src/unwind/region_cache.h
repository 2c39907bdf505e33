/* The code regions that the latest walks met, so that a warm frame asks nobody. */
#pragma once

#include "unwind/walk.h"

enum { CACHED_REGIONS = 16 };

struct region_cache {
    struct unwind_space space;
    enum arch arch;
    size_t count, next;
    uint64_t generation; /* rises each time that the regions are forgotten */
    uint64_t misses;
    struct code_region regions[CACHED_REGIONS];
};

/* Begins a walk. */
void region_cache_enter(struct region_cache *cache, const struct unwind_space *space,
                        enum arch arch);

/* False if no code is there. The region has a table only if that is of the walk's architecture. */
bool region_cache_find(struct region_cache *cache, uint64_t runtime_addr,
                       struct code_region *region);

static inline bool region_contains(const struct code_region *region, uint64_t runtime_addr)
{
    return runtime_addr - region->start < region->end - region->start;
}
