#include "record/linux/events/ring_sizes.h"
#include "support/c/unit.h"

#define PAGE (4 * KIB)

static struct ring_sizes choose(enum stack_method method, size_t cpus, size_t lockable_bytes)
{
    return ring_sizes_choose(
        (struct ring_demand){method, DEFAULT_RATE_HZ, cpus, PAGE, lockable_bytes});
}

/* By the default of kernel.perf_event_mlock_kb. */
static size_t allowance(size_t cpus, size_t ulimit_bytes)
{
    return cpus * 516 * KIB + ulimit_bytes;
}

TEST(deep_stacks_fit_however_many_cpus_there_are)
{
    assert_int_equal(choose(METHOD_BPF, 2, SIZE_MAX).copy, 8 * MIB);
    assert_int_equal(choose(METHOD_BPF, 32, SIZE_MAX).copy, 4 * MIB);
    assert_int_equal(choose(METHOD_BPF, 256, SIZE_MAX).copy, 512 * KIB);
}

TEST(a_low_rate_leaves_room_for_a_stack_of_megabytes)
{
    const struct ring_demand demand = {METHOD_BPF, 19, 2, PAGE, SIZE_MAX};
    assert_int_equal(ring_sizes_choose(demand).copy, 2 * MIB);
}

TEST(no_machine_of_up_to_256_cpus_locks_over_322_mib)
{
    for (enum stack_method method = METHOD_BPF; method <= METHOD_FP; method++) {
        for (size_t cpus = 1; cpus <= 256; cpus++) {
            const struct ring_demand demand = {method, 100000, cpus, PAGE, SIZE_MAX};
            assert_in_range(ring_sizes_choose(demand).locked, 1, 322 * MIB);
        }
    }
}

TEST(without_privilege_the_side_band_ring_gives_way_first)
{
    static const size_t EXPECTED[][3] = {
        {2, 4 * MIB, 256 * KIB}, {32, 512 * KIB, 128 * KIB}, {256, 256 * KIB, 128 * KIB}};
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++) {
        size_t cpus = EXPECTED[i][0];
        struct ring_sizes sizes = choose(METHOD_PERF, cpus, allowance(cpus, 8 * MIB));
        assert_int_equal(sizes.samples, EXPECTED[i][1]);
        assert_int_equal(sizes.side_band, EXPECTED[i][2]);
        assert_int_equal(sizes.locked, cpus * (sizes.samples + sizes.side_band + 2 * PAGE));
    }
}

TEST(the_kernels_own_allowance_keeps_perfs_copy_whole)
{
    for (size_t cpus = 1; cpus <= 1024; cpus++) {
        struct ring_sizes sizes = choose(METHOD_PERF, cpus, allowance(cpus, 0));
        assert_int_equal(sizes.copy, 65528);
        assert_in_range(sizes.locked, 1, allowance(cpus, 0));
    }
}

TEST(perfs_copy_shrinks_only_when_four_do_not_fit)
{
    size_t least = 32 * (256 * KIB + 32 * KIB + 2 * PAGE);
    assert_int_equal(choose(METHOD_PERF, 32, least).copy, 65528);
    assert_int_equal(choose(METHOD_PERF, 32, least - 1).copy, 32 * KIB);
    assert_int_equal(choose(METHOD_PERF, 32, 32 * 16 * KIB).locked, 0);
}

TEST(no_ring_is_smaller_than_a_page)
{
    const struct ring_demand demand = {METHOD_PERF, DEFAULT_RATE_HZ, 2, 64 * KIB, 512 * KIB};
    struct ring_sizes sizes = ring_sizes_choose(demand);
    assert_int_equal(sizes.samples, 64 * KIB);
    assert_int_equal(sizes.side_band, 64 * KIB);
}

RUN_TESTS(cmocka_unit_test(deep_stacks_fit_however_many_cpus_there_are),
          cmocka_unit_test(a_low_rate_leaves_room_for_a_stack_of_megabytes),
          cmocka_unit_test(no_machine_of_up_to_256_cpus_locks_over_322_mib),
          cmocka_unit_test(without_privilege_the_side_band_ring_gives_way_first),
          cmocka_unit_test(the_kernels_own_allowance_keeps_perfs_copy_whole),
          cmocka_unit_test(perfs_copy_shrinks_only_when_four_do_not_fit),
          cmocka_unit_test(no_ring_is_smaller_than_a_page));
