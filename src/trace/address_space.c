#include "trace/address_space.h"

#include <string.h>

static void count_uses(const struct mapping *mappings, size_t count, int change)
{
    for (size_t i = 0; i < count; i++)
        if (mappings[i].file)
            mappings[i].file->mappings += (size_t)change;
}

struct address_space *address_space_share(struct address_space *space)
{
    if (space)
        space->users++;
    return space;
}

void address_space_release(struct address_space *space)
{
    if (!space || --space->users)
        return;
    count_uses(space->mappings.items, space->mappings.count, -1);
    vector_fini(&space->mappings);
    free(space);
}

/* The index of the first mapping that ends after an address. */
static size_t first_ending_after(const struct address_space *space, uint64_t runtime_addr)
{
    size_t low = 0;
    for (size_t high = space->mappings.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].end <= runtime_addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_addr)
{
    if (!space)
        return NULL;
    size_t i = first_ending_after(space, runtime_addr);
    if (i == space->mappings.count || space->mappings.items[i].start > runtime_addr)
        return NULL;
    return &space->mappings.items[i];
}

static bool make_private(struct address_space **space)
{
    const struct address_space *shared = *space;
    if (shared && shared->users == 1)
        return true;
    size_t count = shared ? shared->mappings.count : 0;
    AUTO_FREE struct address_space *copy = calloc(1, sizeof *copy);
    if (!copy || !vector_resize(&copy->mappings, count))
        return false;
    for (size_t i = 0; i < count; i++)
        copy->mappings.items[i] = shared->mappings.items[i];
    count_uses(copy->mappings.items, count, 1);
    copy->users = 1;
    address_space_release(*space);
    *space = TAKE(copy);
    return true;
}

/* Puts `pieces` in the place of the mappings from `first` up to `end`. */
static void splice_in(struct address_space *space, size_t first, size_t end,
                      const struct mapping *pieces, size_t count)
{
    struct mapping *items = space->mappings.items;
    count_uses(pieces, count, 1);
    count_uses(items + first, end - first, -1);
    memmove(items + first + count, items + end, (space->mappings.count - end) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    space->mappings.count += count - (end - first);
}

bool address_space_map(struct address_space **space, struct mapping mapping, uint64_t version)
{
    if (!make_private(space) || !vector_reserve(&(*space)->mappings, (*space)->mappings.count + 2))
        return false;
    const struct mapping *items = (*space)->mappings.items;
    size_t first = first_ending_after(*space, mapping.start);
    size_t end = first;
    while (end < (*space)->mappings.count && items[end].start < mapping.end)
        end++;

    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && items[first].start < mapping.start) {
        pieces[count] = items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && items[end - 1].end > mapping.end) {
        pieces[count] = items[end - 1];
        pieces[count].file_offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    splice_in(*space, first, end, pieces, count);
    (*space)->version = version;
    return true;
}
