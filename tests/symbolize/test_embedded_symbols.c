#include "support/c/unit.h"
#include "symbolize/embedded_symbols.h"

static void give_name(struct embedded_symbols *names, uint64_t slot)
{
    assert_true(
        embedded_symbols_add(names, (struct embedded_symbol){7, slot * 16, slot * 16 + 8, "name"}));
}

TEST(names_that_arrive_between_questions_are_all_found_and_the_latest_counts)
{
    enum { SLOTS = 5000, NAMES = 20000 };
    uint32_t latest_plus_one[SLOTS] = {0};
    SCOPED(embedded_symbols) names = {0};
    uint64_t seed = 1;
    for (uint32_t arrival = 0; arrival < NAMES; arrival++) {
        uint64_t given = random_below(&seed, SLOTS), asked = random_below(&seed, SLOTS);
        give_name(&names, given);
        latest_plus_one[given] = arrival + 1;

        const struct embedded_symbol *found = embedded_symbols_find(&names, 7, asked * 16 + 7);
        assert_int_equal(found ? found->arrival + 1 : 0, latest_plus_one[asked]);
        assert_null(embedded_symbols_find(&names, 7, asked * 16 + 8));
        assert_null(embedded_symbols_find(&names, 8, asked * 16));
    }
    assert_in_range(names.runs, 2, 7);
}

RUN_TESTS(
    cmocka_unit_test(names_that_arrive_between_questions_are_all_found_and_the_latest_counts));
