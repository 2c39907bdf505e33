/* A hash map from 64-bit keys to a number or a pointer. All zeros is an empty map. */
#pragma once

#include "base/hash.h"

struct map_entry {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t mask;
    size_t count;
};

void map_fini(struct map *map);

/* The key's entry, added with a value of 0 if it is new; NULL when memory runs out.
 * An entry stays where it is until the next addition or removal. */
struct map_entry *map_put(struct map *map, uint64_t key);

/* Sets the key's pointer. False when memory runs out. */
bool map_put_pointer(struct map *map, uint64_t key, void *pointer);

void map_remove(struct map *map, uint64_t key);

/* The entry after `previous`, or the first for NULL, in no order; NULL at the end. */
struct map_entry *map_next(const struct map *map, struct map_entry *previous);

/* NULL when the key is absent. */
static inline struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->entries)
        return NULL;
    for (size_t position = hash_mix(0, key);; position++) {
        struct map_entry *entry = &map->entries[position & map->mask];
        if (!entry->used)
            return NULL;
        if (entry->key == key)
            return entry;
    }
}

/* For a key that will be looked up soon, in a map that is larger than the cache. */
static inline void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->entries)
        __builtin_prefetch(&map->entries[hash_mix(0, key) & map->mask]);
}

/* The key's pointer; NULL when the key is absent. */
static inline void *map_pointer(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}
