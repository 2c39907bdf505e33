#include "base/numbers.h"
#include "record/gdb/pace.h"
#include "support/c/unit.h"

enum { SAMPLES = 10000 };

struct runs {
    int64_t shortest_ns, longest_ns, end_ns;
};

static struct runs simulate(uint64_t rate_hz, int64_t cost_ns)
{
    struct pace pace = pace_start(rate_hz, true, 0);
    struct runs runs = {.shortest_ns = INT64_MAX};
    for (int i = 0; i < SAMPLES; i++) {
        int64_t run_ns = pace_next(&pace, runs.end_ns, cost_ns) - runs.end_ns;
        runs.shortest_ns = MIN(runs.shortest_ns, run_ns);
        runs.longest_ns = MAX(runs.longest_ns, run_ns);
        runs.end_ns += run_ns + cost_ns;
    }
    return runs;
}

TEST(a_quick_probe_keeps_the_rate_with_uneven_intervals)
{
    struct runs runs = simulate(100, NS_PER_MS);
    assert_in_range(runs.end_ns / NS_PER_MS, 99000, 101000);
    assert_in_range(runs.shortest_ns / NS_PER_US, 4000, 4100);
    assert_in_range(runs.longest_ns / NS_PER_US, 13900, 14000);
}

TEST(a_slow_probe_still_lets_the_target_run)
{
    struct runs runs = simulate(999, 40 * NS_PER_MS);
    assert_in_range(runs.shortest_ns / NS_PER_US, 5000, 5100);
    assert_in_range(runs.end_ns / SAMPLES / NS_PER_US, 49500, 50500);
}

RUN_TESTS(cmocka_unit_test(a_quick_probe_keeps_the_rate_with_uneven_intervals),
          cmocka_unit_test(a_slow_probe_still_lets_the_target_run));
