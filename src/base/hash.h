/* Hashes, and an index that finds the ids of items which the caller keeps in a flat array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Folds one more word into a hash. Start from 0. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product =
        (__uint128_t)(hash ^ word ^ UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* Two 32-bit ids as one key. */
static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

uint64_t hash_bytes(const void *bytes, size_t size);

struct hash_slot {
    uint32_t hash; /* 0 in an empty slot */
    uint32_t id;
};

/* All zeros is an empty index. */
struct hash_index {
    struct hash_slot *slots;
    size_t mask;
    size_t count;
};

struct hash_probe {
    const struct hash_index *index;
    size_t position;
    uint32_t hash;
    uint32_t id; /* the candidate, after hash_probe_next() */
};

void hash_index_fini(struct hash_index *index);

/* False when memory runs out. Ends any probe of this index. */
bool hash_index_add(struct hash_index *index, uint64_t hash, uint32_t id);

static inline uint32_t hash_shorten(uint64_t hash)
{
    return (uint32_t)hash ? (uint32_t)hash : 1;
}

/*
 *  for (struct hash_probe probe = hash_probe(&index, hash); hash_probe_next(&probe);)
 *      if (equal(&items[probe.id], key))
 *          return probe.id;
 */
static inline struct hash_probe hash_probe(const struct hash_index *index, uint64_t hash)
{
    return (struct hash_probe){index, hash_shorten(hash), hash_shorten(hash), 0};
}

static inline bool hash_probe_next(struct hash_probe *probe)
{
    const struct hash_index *index = probe->index;
    if (!index->slots)
        return false;
    for (;;) {
        struct hash_slot slot = index->slots[probe->position++ & index->mask];
        if (slot.hash == probe->hash) {
            probe->id = slot.id;
            return true;
        }
        if (!slot.hash)
            return false;
    }
}
