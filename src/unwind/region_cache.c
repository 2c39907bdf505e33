#include "unwind/region_cache.h"

#include "unwind/table_private.h"

void region_cache_enter(struct region_cache *cache, const struct unwind_space *space,
                        enum arch arch)
{
    if (space->version == 0 || space->version != cache->space.version || arch != cache->arch) {
        cache->count = cache->next = 0;
        cache->generation++;
    }
    cache->space = *space;
    cache->arch = arch;
}

bool region_cache_find(struct region_cache *cache, uint64_t runtime_addr,
                       struct code_region *region)
{
    for (size_t i = 0; i < cache->count; i++) {
        if (region_contains(&cache->regions[i], runtime_addr)) {
            *region = cache->regions[i];
            return true;
        }
    }
    cache->misses++;
    struct code_region found = {0};
    if (!cache->space.find_region(cache->space.context, runtime_addr, &found))
        return false;
    if (found.table && found.table->source.arch != cache->arch)
        found.table = NULL;
    *region = cache->regions[cache->next] = found;
    cache->next = (cache->next + 1) % CACHED_REGIONS;
    cache->count += cache->count < CACHED_REGIONS;
    return true;
}
