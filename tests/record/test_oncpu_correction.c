#include "base/cleanup.h"
#include "base/numbers.h"
#include "record/linux/offcpu/oncpu_correction.h"
#include "support/c/unit.h"

#define PERIOD_NS NS_PER_MS
enum { TICKS = 1000 };

static int64_t weigh(struct oncpu_correction *weights, int64_t ran_ns)
{
    return oncpu_correction_weigh(weights, (struct oncpu_tick){7, ran_ns, PERIOD_NS}, PERIOD_NS);
}

static int64_t total_of_ticks(int64_t gap_ns)
{
    SCOPED(oncpu_correction) weights = {0};
    int64_t total_ns = 0;
    for (int i = 1; i <= TICKS; i++)
        total_ns += weigh(&weights, i * gap_ns);
    return total_ns;
}

TEST(a_steady_thread_gets_whole_periods_whenever_its_first_tick_falls)
{
    for (int64_t first_ns = 1; first_ns <= PERIOD_NS; first_ns += PERIOD_NS / 4) {
        SCOPED(oncpu_correction) weights = {0};
        for (int i = 0; i < TICKS; i++)
            assert_int_equal(weigh(&weights, first_ns + i * PERIOD_NS), PERIOD_NS);
    }
}

TEST(a_thread_with_too_few_or_too_many_ticks_adds_up_to_its_running_time)
{
    assert_in_range(total_of_ticks(2 * PERIOD_NS) / NS_PER_MS, 1995, 2000);
    assert_in_range(total_of_ticks(PERIOD_NS / 2) / NS_PER_MS, 500, 505);
}

TEST(a_pause_of_the_machine_makes_no_hot_spot)
{
    SCOPED(oncpu_correction) weights = {0};
    int64_t total_ns = 0;
    for (int i = 0; i < TICKS; i++) {
        int64_t weight_ns = weigh(&weights, 10 * NS_PER_SECOND + i * PERIOD_NS);
        assert_in_range(weight_ns, PERIOD_NS, 4 * PERIOD_NS);
        total_ns += weight_ns;
    }
    assert_in_range(total_ns / NS_PER_MS, TICKS, TICKS + 64);
}

TEST(a_tick_of_an_exiting_thread_leaves_nothing_behind)
{
    SCOPED(oncpu_correction) weights = {0};
    weigh(&weights, PERIOD_NS);
    oncpu_correction_forget(&weights, 7);
    assert_int_equal(weigh(&weights, 0), PERIOD_NS);
    assert_int_equal(weights.attributed_ns.count, 0);
}

RUN_TESTS(cmocka_unit_test(a_steady_thread_gets_whole_periods_whenever_its_first_tick_falls),
          cmocka_unit_test(a_thread_with_too_few_or_too_many_ticks_adds_up_to_its_running_time),
          cmocka_unit_test(a_pause_of_the_machine_makes_no_hot_spot),
          cmocka_unit_test(a_tick_of_an_exiting_thread_leaves_nothing_behind));
