#include "base/numbering.h"

void numbering_fini(struct numbering *numbering)
{
    vector_fini(&numbering->keys);
    map_fini(&numbering->numbers);
}

bool numbering_add(struct numbering *numbering, uint64_t key, uint32_t *number)
{
    const struct map_entry *known = map_find(&numbering->numbers, key);
    *number = known ? (uint32_t)known->number : 0;
    if (known || numbering->failed)
        return false;
    size_t next = numbering->keys.count;
    struct map_entry *entry = next < UINT32_MAX ? map_put(&numbering->numbers, key) : NULL;
    numbering->failed = !entry || !vector_push(&numbering->keys, key);
    if (numbering->failed)
        return false;
    entry->number = *number = (uint32_t)next;
    return true;
}
