/* Interned strings. All zeros is an empty pool, and id 0 is always "". */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/vector.h"

typedef uint32_t string_id;

struct string_pool {
    VECTOR(const char *) texts; /* of id 1 onwards */
    struct hash_index index;
    struct arena arena;
};

void string_pool_fini(struct string_pool *pool);

/* The text ends at `length` or at its first NUL. False when memory runs out. */
bool string_pool_intern(struct string_pool *pool, const char *text, size_t length, string_id *id);

/* 0 if the pool lacks it. */
string_id string_pool_find(const struct string_pool *pool, const char *text);

/* One more than the largest id. */
static inline size_t string_pool_count(const struct string_pool *pool)
{
    return pool->texts.count + 1;
}

/* The text never moves, and lives as long as the pool. */
static inline const char *string_pool_text(const struct string_pool *pool, string_id id)
{
    return id ? pool->texts.items[id - 1] : "";
}
