#include "base/cleanup.h"
#include "perf_event/ordered_events.h"
#include "support/c/unit.h"

TEST(items_leave_by_time_and_equal_times_by_arrival)
{
    SCOPED(order) order = {0};
    uint64_t seed = 1, pushed = 0, popped = 0;
    struct order_item item, previous = {.time_ns = -1};
    for (int64_t round = 0; round <= 100; round++) {
        for (int i = 0; round < 99 && i < 200; i++) {
            int64_t time_ns = 10 * round + (int64_t)random_below(&seed, 20);
            require(
                order_push(&order, (struct order_item){.time_ns = time_ns, .offset = pushed++}));
        }
        for (; order_pop(&order, 10 * round + 9, &item); previous = item, popped++) {
            assert_in_range(item.time_ns, 10 * round, 10 * round + 9);
            assert_true(item.time_ns > previous.time_ns ||
                        (item.time_ns == previous.time_ns && item.offset > previous.offset));
        }
    }
    assert_int_equal(popped, pushed);
    assert_int_equal(order_count(&order), 0);
}

RUN_TESTS(cmocka_unit_test(items_leave_by_time_and_equal_times_by_arrival));
