/* Numbers keys from 0 in the order they are first met, as other formats' tables need. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

/* All zeros is empty. When memory runs out `failed` is set and sticks, and the number is 0. */
struct numbering {
    VECTOR(uint64_t) keys; /* by number */
    struct map numbers;
    bool failed;
};

void numbering_fini(struct numbering *numbering);

/* Sets `*number`, and is true if the key is new. */
bool numbering_add(struct numbering *numbering, uint64_t key, uint32_t *number);

static inline uint32_t numbering_of(struct numbering *numbering, uint64_t key)
{
    uint32_t number;
    numbering_add(numbering, key, &number);
    return number;
}

/* The two halves of a key made by id_pair(). */
static inline uint32_t pair_high(uint64_t key)
{
    return (uint32_t)(key >> 32);
}

static inline uint32_t pair_low(uint64_t key)
{
    return (uint32_t)key;
}
