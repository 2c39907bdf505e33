/* A growing array. All zeros is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/cleanup.h"

#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Makes room for `needed` items in all. False when memory runs out, with the vector unharmed. */
#define vector_reserve(vector, needed)                           \
    array_reserve(&(vector)->items, &(vector)->capacity, needed, \
                  sizeof(__typeof__(*(vector)->items)))

/* Sets the count; new items are zero. */
#define vector_resize(vector, new_count)                                             \
    array_resize(&(vector)->items, &(vector)->count, &(vector)->capacity, new_count, \
                 sizeof(__typeof__(*(vector)->items)))

/* Appends an item, which may be a compound literal. False when memory runs out. */
#define vector_push(vector, ...)                                                                \
    (vector_reserve(vector, (vector)->count + 1)                                                \
         ? ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, vector_true()) \
         : false)

/* Inserts an item before `index`, which may be the count. False when memory runs out. */
#define vector_insert(vector, index, ...)                                        \
    array_insert(&(vector)->items, &(vector)->count, &(vector)->capacity, index, \
                 (__typeof__(*(vector)->items)[]){__VA_ARGS__},                  \
                 sizeof(__typeof__(*(vector)->items)))

/* Removes so many items from `index` on, and keeps the order of the rest. */
#define vector_remove(vector, index, removed)                       \
    array_remove((vector)->items, &(vector)->count, index, removed, \
                 sizeof(__typeof__(*(vector)->items)))

#define vector_sort(vector, compare) \
    array_sort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)

#define vector_fini(vector) array_fini(&(vector)->items, &(vector)->count, &(vector)->capacity)

/* `AUTO_VECTOR(uint32_t) ids = {0};` is freed at the end of the scope: `items` comes first. */
#define AUTO_VECTOR(type) AUTO_FREE VECTOR(type)

/* The functions behind the macros. `items_pointer` is the address of the array's pointer. */
bool array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);
bool array_resize(void *items_pointer, size_t *count, size_t *capacity, size_t new_count,
                  size_t item_size);
bool array_insert(void *items_pointer, size_t *count, size_t *capacity, size_t index,
                  const void *item, size_t item_size);
void array_remove(void *items, size_t *count, size_t index, size_t removed, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));
void array_fini(void *items_pointer, size_t *count, size_t *capacity);

static inline bool array_reserve(void *items_pointer, size_t *capacity, size_t needed,
                                 size_t item_size)
{
    return needed <= *capacity || array_grow(items_pointer, capacity, needed, item_size);
}

static inline bool vector_true(void)
{
    return true;
}

/* A zeroed array that is NULL only when memory runs out, whatever the count. */
static inline void *array_new(size_t count, size_t item_size)
{
    return calloc(count ? count : 1, item_size);
}
