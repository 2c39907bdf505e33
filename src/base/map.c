#include "base/map.h"

#include <stdlib.h>

enum { SMALLEST_SIZE = 16 };

void map_fini(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

static struct map_entry *place(struct map *map, const struct map_entry *entry)
{
    size_t position = hash_mix(0, entry->key) & map->mask;
    while (map->entries[position].used)
        position = (position + 1) & map->mask;
    map->entries[position] = *entry;
    return &map->entries[position];
}

static bool grow(struct map *map)
{
    size_t size = map->entries ? (map->mask + 1) * 2 : SMALLEST_SIZE;
    struct map grown = {calloc(size, sizeof *grown.entries), size - 1, map->count};
    if (!grown.entries)
        return false;
    for (struct map_entry *entry = NULL; (entry = map_next(map, entry));)
        place(&grown, entry);
    free(map->entries);
    *map = grown;
    return true;
}

struct map_entry *map_put(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (entry)
        return entry;
    if ((!map->entries || map->count >= map->mask / 3 * 2) && !grow(map))
        return NULL;
    map->count++;
    return place(map, &(struct map_entry){.key = key, .used = true});
}

bool map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
    struct map_entry *entry = map_put(map, key);
    if (entry)
        entry->pointer = pointer;
    return entry;
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    /* Backward-shift deletion: entries that probed past the hole move into it, so that no search
     * stops early. */
    size_t hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & map->mask; map->entries[i].used; i = (i + 1) & map->mask) {
        size_t from_home = (i - hash_mix(0, map->entries[i].key)) & map->mask;
        if (from_home >= ((i - hole) & map->mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous)
{
    if (!map->entries)
        return NULL;
    for (size_t i = previous ? (size_t)(previous - map->entries) + 1 : 0; i <= map->mask; i++)
        if (map->entries[i].used)
            return &map->entries[i];
    return NULL;
}
