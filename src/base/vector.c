#include "base/vector.h"

#include <string.h>

#include "base/numbers.h"

enum { SMALLEST_CAPACITY = 8 };

static void *load_pointer(const void *items_pointer)
{
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    return items;
}

bool array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    size_t new_capacity = MAX(MAX(needed, SMALLEST_CAPACITY), *capacity + *capacity / 2);
    void *items = reallocarray(load_pointer(items_pointer), new_capacity, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = new_capacity;
    return true;
}

bool array_resize(void *items_pointer, size_t *count, size_t *capacity, size_t new_count,
                  size_t item_size)
{
    if (!array_reserve(items_pointer, capacity, new_count, item_size))
        return false;
    if (new_count > *count) {
        char *items = load_pointer(items_pointer);
        memset(items + *count * item_size, 0, (new_count - *count) * item_size);
    }
    *count = new_count;
    return true;
}

bool array_insert(void *items_pointer, size_t *count, size_t *capacity, size_t index,
                  const void *item, size_t item_size)
{
    if (!array_reserve(items_pointer, capacity, *count + 1, item_size))
        return false;
    char *place = (char *)load_pointer(items_pointer) + index * item_size;
    memmove(place + item_size, place, (*count - index) * item_size);
    memcpy(place, item, item_size);
    ++*count;
    return true;
}

void array_remove(void *items, size_t *count, size_t index, size_t removed, size_t item_size)
{
    if (!removed)
        return;
    char *place = (char *)items + index * item_size;
    *count -= removed;
    memmove(place, place + removed * item_size, (*count - index) * item_size);
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1) /* qsort may not be given the NULL of an empty vector */
        qsort(items, count, item_size, compare);
}

void array_fini(void *items_pointer, size_t *count, size_t *capacity)
{
    free(load_pointer(items_pointer));
    memset(items_pointer, 0, sizeof(void *));
    *count = *capacity = 0;
}
