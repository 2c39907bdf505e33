#include "dwarf/line_cache.h"

#include "base/numbers.h"

/* Past this many addresses it starts again, which keeps it to a few megabytes. */
enum { MOST_ADDRESSES = 1 << 16, MOST_IDLE_TURNS = 60 };

/* Closes the debug information unless it is wanted and fits in the shared budget. */
static void keep_open(struct line_cache *cache, bool is_wanted)
{
    *cache->spare_bytes += cache->open_bytes;
    if (!is_wanted || addr2line_open_bytes(&cache->known) > *cache->spare_bytes)
        addr2line_close(&cache->known);
    *cache->spare_bytes -= cache->open_bytes = addr2line_open_bytes(&cache->known);
    cache->idle_turns = 0;
}

static void forget_places(struct line_cache *cache)
{
    struct open_dwarf *open = TAKE(cache->known.open);
    addr2line_fini(&cache->known);
    map_fini(&cache->places);
    cache->known = (struct addr2line){.open = open};
}

void line_cache_fini(struct line_cache *cache)
{
    keep_open(cache, false);
    forget_places(cache);
}

static bool learn(struct line_cache *cache, struct binary *binary, const uint64_t *elf_addrs,
                  size_t count, struct error *err)
{
    AUTO_VECTOR(uint64_t) unknown = {0};
    for (size_t i = 0; i < count; i++) {
        if (map_find(&cache->places, elf_addrs[i]))
            continue;
        struct map_entry *entry = map_put(&cache->places, elf_addrs[i]);
        if (!entry || !vector_push(&unknown, elf_addrs[i]))
            return fail_memory(err);
        entry->number = cache->known.places.count + unknown.count - 1;
    }
    if (!unknown.count)
        return true;
    bool ok = addr2line_add(&cache->known, binary, unknown.items, unknown.count, err);
    keep_open(cache, true);
    return ok;
}

bool line_cache_add(struct line_cache *cache, struct binary *binary, const uint64_t *elf_addrs,
                    size_t count, struct error *err)
{
    /* A result without lines is not cached: the debug file may have turned up since. */
    if (cache->places.count > MAX(MOST_ADDRESSES, 4 * count) || !cache->known.has_lines)
        forget_places(cache);
    bool ok = learn(cache, binary, elf_addrs, count, err);
    if (!ok)
        forget_places(cache);
    return ok;
}

struct source_place line_cache_place(const struct line_cache *cache, uint64_t elf_addr)
{
    const struct map_entry *entry = map_find(&cache->places, elf_addr);
    return entry ? cache->known.places.items[entry->number] : (struct source_place){0};
}

void line_cache_age(struct line_cache *cache)
{
    if (++cache->idle_turns > MOST_IDLE_TURNS)
        keep_open(cache, false);
}
