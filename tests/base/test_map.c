#include "base/cleanup.h"
#include "base/map.h"
#include "support/c/unit.h"

enum { KEYS = 500 };

TEST(a_map_agrees_with_an_array_through_additions_and_removals)
{
    SCOPED(map) map = {0};
    uint64_t expected[KEYS] = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step <= 50000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        if (random_below(&seed, 2)) {
            struct map_entry *entry = map_put(&map, key);
            require(entry);
            assert_int_equal(entry->number, expected[key]);
            entry->number = expected[key] = step;
        } else {
            map_remove(&map, key);
            expected[key] = 0;
        }
    }
    size_t present = 0;
    for (uint64_t key = 0; key < KEYS; key++) {
        const struct map_entry *entry = map_find(&map, key);
        assert_int_equal(entry ? entry->number : 0, expected[key]);
        present += expected[key] != 0;
    }
    assert_int_equal(map.count, present);
    for (struct map_entry *entry = NULL; (entry = map_next(&map, entry));)
        present--;
    assert_int_equal(present, 0);
}

RUN_TESTS(cmocka_unit_test(a_map_agrees_with_an_array_through_additions_and_removals));
