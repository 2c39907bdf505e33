#include "runtime/v8/v8_builtins.h"

#include <string.h>

#include "base/numbers.h"

#define LEAST_COPY_BYTES MIB
#define MOST_COPY_BYTES (4 * MIB)
enum { PAGE_BYTES = 4096, COMPARED_BYTES = 256, MOST_KEPT = 65536 };

void v8_builtins_fini(struct v8_builtins *builtins)
{
    map_fini(&builtins->shifts);
    map_fini(&builtins->returns);
}

bool v8_builtins_hold(const struct v8_builtins *builtins, uint64_t runtime_addr)
{
    return range_contains(builtins->heap->layout->text, runtime_addr - builtins->load_bias);
}

static bool starts_with(struct v8_builtins *builtins, uint64_t runtime_addr, const void *bytes,
                        size_t size)
{
    uint8_t found[COMPARED_BYTES];
    return v8_read(builtins->heap, runtime_addr, found, size) && memcmp(found, bytes, size) == 0;
}

/* No symbol need tell where the builtins start, but they start a page. */
static uint64_t find_original(struct v8_builtins *builtins, uint64_t copy)
{
    const struct unwind_range text = builtins->heap->layout->text;
    uint64_t known = builtins->original_start;
    uint8_t first[COMPARED_BYTES];
    if (!v8_read(builtins->heap, copy, first, sizeof first))
        return 0;
    if (known)
        return starts_with(builtins, known, first, sizeof first) ? known : 0;
    for (uint64_t page = align_up(text.start, PAGE_BYTES); page < text.end; page += PAGE_BYTES)
        if (starts_with(builtins, page + builtins->load_bias, first, sizeof first))
            return builtins->original_start = page + builtins->load_bias;
    return 0;
}

static uint64_t remember(struct map *map, uint64_t key, uint64_t number)
{
    if (map->count == MOST_KEPT)
        map_fini(map);
    struct map_entry *entry = map_put(map, key);
    if (entry)
        entry->number = number;
    return number;
}

/* V8 maps that part of its file again, or where it cannot, copies the bytes. */
uint64_t v8_builtins_original(struct v8_builtins *builtins, const struct code_region *region,
                              uint64_t runtime_addr)
{
    if (region->table)
        return region->table == builtins->table
                   ? runtime_addr - region->load_bias + builtins->load_bias
                   : runtime_addr;
    uint64_t size = region->end - region->start, key = hash_mix(region->start, size);
    if (size < LEAST_COPY_BYTES || size > MOST_COPY_BYTES ||
        v8_builtins_hold(builtins, runtime_addr))
        return runtime_addr;
    const struct map_entry *known = map_find(&builtins->shifts, key);
    if (known)
        return runtime_addr + known->number;
    uint64_t original = find_original(builtins, region->start);
    return runtime_addr + remember(&builtins->shifts, key, original ? original - region->start : 0);
}

bool v8_builtins_interpret(struct v8_builtins *builtins, uint64_t return_addr)
{
    /* mov (%r15,%r10,8),%rcx; call *%rcx. It serves for a file without symbols too. */
    static const char DISPATCH[] = "\x4b\x8b\x0c\xd7\xff\xd1";
    const struct map_entry *known = map_find(&builtins->returns, return_addr);
    return known ? known->number
                 : remember(&builtins->returns, return_addr,
                            starts_with(builtins, return_addr - strlen(DISPATCH), DISPATCH,
                                        strlen(DISPATCH)));
}
