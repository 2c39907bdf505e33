#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_SIZE = 16 };

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = hash_mix(0, size);
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)*next++;
    return hash_mix(hash, word);
}

void hash_index_fini(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}

static void place(struct hash_index *index, struct hash_slot slot)
{
    size_t position = slot.hash & index->mask;
    while (index->slots[position].hash)
        position = (position + 1) & index->mask;
    index->slots[position] = slot;
}

static bool grow(struct hash_index *index)
{
    size_t old_size = index->slots ? index->mask + 1 : 0;
    size_t size = old_size ? old_size * 2 : SMALLEST_SIZE;
    struct hash_index grown = {calloc(size, sizeof *grown.slots), size - 1, index->count};
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < old_size; i++)
        if (index->slots[i].hash)
            place(&grown, index->slots[i]);
    free(index->slots);
    *index = grown;
    return true;
}

bool hash_index_add(struct hash_index *index, uint64_t hash, uint32_t id)
{
    if (index->count >= index->mask / 3 * 2 && !grow(index))
        return false;
    place(index, (struct hash_slot){hash_shorten(hash), id});
    index->count++;
    return true;
}
