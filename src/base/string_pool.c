#include "base/string_pool.h"

#include <string.h>

#include "base/limits.h"

void string_pool_fini(struct string_pool *pool)
{
    vector_fini(&pool->texts);
    hash_index_fini(&pool->index);
    arena_fini(&pool->arena);
}

static bool add(struct string_pool *pool, const char *text, size_t length, uint64_t hash,
                string_id *id)
{
    size_t next = string_pool_count(pool);
    const char *copy = arena_copy_text(&pool->arena, text, length);
    if (!copy || next >= LIMIT_IDS || !vector_reserve(&pool->texts, next) ||
        !hash_index_add(&pool->index, hash, (string_id)next))
        return false;
    pool->texts.items[pool->texts.count++] = copy;
    *id = (string_id)next;
    return true;
}

static string_id find(const struct string_pool *pool, const char *text, size_t length,
                      uint64_t hash)
{
    for (struct hash_probe probe = hash_probe(&pool->index, hash); hash_probe_next(&probe);) {
        const char *known = string_pool_text(pool, probe.id);
        if (strncmp(known, text, length) == 0 && !known[length])
            return probe.id;
    }
    return 0;
}

bool string_pool_intern(struct string_pool *pool, const char *text, size_t length, string_id *id)
{
    *id = 0;
    length = length ? strnlen(text, length) : 0;
    if (!length)
        return true;
    uint64_t hash = hash_bytes(text, length);
    return (*id = find(pool, text, length, hash)) || add(pool, text, length, hash, id);
}

string_id string_pool_find(const struct string_pool *pool, const char *text)
{
    return find(pool, text, strlen(text), hash_bytes(text, strlen(text)));
}
