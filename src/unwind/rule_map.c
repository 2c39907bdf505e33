#include "unwind/rule_map.h"

#include <stdlib.h>

enum { FEWEST_SLOT_BITS = 6 };

void rule_map_fini(struct rule_map *map)
{
    for (struct rule_slots *slots = map->slots, *next; slots; slots = next) {
        next = slots->outgrown;
        free(slots);
    }
}

static void put(struct rule_slots *slots, uint64_t key, union cached_rule rule)
{
    size_t i = rule_slots_home(slots, key);
    while (slots->items[i].key)
        i = rule_slots_next(slots, i);
    slots->items[i].rule = rule;
    atomic_store_explicit(&slots->items[i].key, key, memory_order_release);
}

static bool make_room(struct rule_map *map)
{
    struct rule_slots *old = map->slots;
    size_t size = old ? (size_t)1 << old->bits : 0;
    if (map->count < size / 4)
        return true;
    size_t bits = old ? old->bits + 1 : FEWEST_SLOT_BITS;
    struct rule_slots *slots = calloc(1, sizeof *slots + (sizeof slots->items[0] << bits));
    if (!slots)
        return false;
    slots->outgrown = old;
    slots->bits = bits;
    for (size_t i = 0; i < size; i++)
        if (old->items[i].key)
            put(slots, old->items[i].key, old->items[i].rule);
    map->slots = slots;
    return true;
}

void rule_map_add(struct rule_map *map, uint64_t key, union cached_rule rule)
{
    if (!make_room(map))
        return;
    put(map->slots, key, rule);
    map->count++;
}
